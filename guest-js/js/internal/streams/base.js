// What readable and writable streams share: their ending.

const EventEmitter = require('events');
const { addTick } = native('schedule');

const [LIFE, READING, WRITING] = [Symbol('life'), Symbol('reading'), Symbol('writing')];

const hide = (stream, key, value) => Object.defineProperty(stream, key, { value });

/** Streams are plain functions, because older code inherits with `Readable.call(this)`. */
function Stream() {}
Object.setPrototypeOf(Stream.prototype, EventEmitter.prototype);

/** @param {Function} Child @param {Function} Parent @param {object} members methods and accessors */
function inherit(Child, Parent, members) {
  Object.setPrototypeOf(Child, Parent);
  Object.setPrototypeOf(Child.prototype, Parent.prototype);
  Object.defineProperties(Child.prototype, Object.getOwnPropertyDescriptors(members));
}

/** Takes the methods that were given as options, and starts `_construct`. */
function begin(stream, options, methods) {
  for (const name of [...methods, 'destroy', 'construct']) if (options[name]) stream[`_${name}`] = options[name];
  if (Object.hasOwn(stream, LIFE)) return;
  const life = {
    isDestroyed: false,
    isClosed: false,
    error: null,
    autoDestroy: options.autoDestroy ?? true,
    held: null,
  };
  hide(stream, LIFE, life);
  options.signal?.addEventListener('abort', () => stream.destroy(require('internal/errors').aborted(options.signal)));
  if (!stream._construct) return;
  life.held = [];
  addTick(() =>
    stream._construct((error) => {
      const { held } = life;
      life.held = null;
      if (error) stream.destroy(error);
      held.forEach((work) => work());
    }),
  );
}

/** Does `work` once `_construct` has finished. */
function whenConstructed(stream, work) {
  if (stream[LIFE].held) stream[LIFE].held.push(work);
  else work();
}

/** Destroys a stream once each of its sides has ended. */
function retire(stream) {
  if (stream[LIFE].autoDestroy && stream[READING]?.hasEmittedEnd !== false && stream[WRITING]?.isFinished !== false)
    stream.destroy();
}

const lifeMembers = {
  destroy(error) {
    const life = this[LIFE];
    if (life.isDestroyed) return this;
    Object.assign(life, { isDestroyed: true, error: error ?? null });
    whenConstructed(this, () =>
      this._destroy(error ?? null, (outcome) =>
        addTick(() => {
          life.isClosed = true;
          if (outcome) this.emit('error', (life.error = outcome));
          this.emit('close');
        }),
      ),
    );
    return this;
  },
  _destroy(error, callback) {
    callback(error);
  },
  get destroyed() {
    return this[LIFE].isDestroyed;
  },
  get closed() {
    return this[LIFE].isClosed;
  },
  get errored() {
    return this[LIFE].error;
  },
};

/**
 * The accessors of `_readableState` or `_writableState`, which packages reach into.
 * @param {symbol} side @param {object} names our name for each field of Node's
 */
function stateView(side, names) {
  const [views, fields] = [
    new WeakMap(),
    { objectMode: 'isObjects', highWaterMark: 'limit', length: 'length', ...names },
  ];
  function viewOf(stream) {
    const field = (state, name) => ({ get: () => state[name], set: (value) => (state[name] = value) });
    const all = Object.entries(fields).map(([theirs, ours]) => [theirs, field(stream[side], ours)]);
    return Object.create(null, { ...Object.fromEntries(all), destroyed: field(stream[LIFE], 'isDestroyed') });
  }
  return {
    get() {
      return this[side] && (views.get(this) ?? views.set(this, viewOf(this)).get(this));
    },
    set(value) {
      views.set(this, value);
    },
  };
}

/** The mode and limit of one side. @param {object} options @param {'readable' | 'writable'} side */
function limitsOf(options, side) {
  const isObjects = Boolean(options.objectMode || options[`${side}ObjectMode`]);
  return { isObjects, limit: options.highWaterMark ?? options[`${side}HighWaterMark`] ?? (isObjects ? 16 : 16384) };
}

/** A chunk of a stream that is not in object mode, as a `Buffer`. */
function toChunk(chunk, encoding) {
  const { Buffer } = require('buffer');
  if (chunk instanceof Buffer) return chunk;
  if (typeof chunk === 'string' || chunk instanceof Uint8Array) return Buffer.from(chunk, encoding);
  throw require('internal/errors').invalidType('chunk', 'of type string or an instance of Buffer or Uint8Array', chunk);
}

const streamError = (code, message) => require('internal/errors').coded(Error, code, message);

/** Calls back once when the stream has ended, failed or been closed early. @returns {() => void} stops watching */
function finished(stream, options, callback = options) {
  let isReading = options.readable !== false && stream.readableEnded === false;
  let isWriting = options.writable !== false && typeof stream.write === 'function' && !stream.writableFinished;
  let isSettled = false;
  const settle = (error) => isSettled || ((isSettled = true), callback(error));
  const closesItself = () =>
    stream[LIFE]?.autoDestroy && stream.readableEnded !== false && stream.writableFinished !== false;
  const check = () => isReading || isWriting || closesItself() || settle();
  const early = () => streamError('ERR_STREAM_PREMATURE_CLOSE', 'Premature close');
  const handlers = Object.entries({
    end: () => ((isReading = false), check()),
    finish: () => ((isWriting = false), check()),
    error: settle,
    close: () => settle(stream.errored ?? (isReading || isWriting ? early() : undefined)),
  });
  for (const [name, handler] of handlers) stream.on(name, handler);
  addTick(stream.closed ? handlers[3][1] : check);
  options.signal?.addEventListener('abort', () => settle(require('internal/errors').aborted(options.signal)));
  return () => handlers.forEach(([name, handler]) => stream.removeListener(name, handler));
}

module.exports = {
  READING,
  Stream,
  WRITING,
  begin,
  finished,
  hide,
  inherit,
  lifeMembers,
  limitsOf,
  retire,
  streamError,
  stateView,
  toChunk,
  whenConstructed,
};
