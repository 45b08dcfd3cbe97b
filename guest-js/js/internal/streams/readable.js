// `stream.Readable`.

const base = require('internal/streams/base');
const { addTick } = native('schedule');

const { READING, Stream, streamError } = base;

function Readable(options = {}) {
  if (!(this instanceof Stream)) return new Readable(options);
  const flags = {
    isFlowing: null,
    isReading: false,
    isEnded: false,
    hasEmittedEnd: false,
    isScheduled: false,
    hasNews: false,
  };
  base.hide(this, READING, {
    ...base.limitsOf(options, 'readable'),
    ...flags,
    chunks: [],
    length: 0,
    pipes: new Map(),
  });
  base.begin(this, options, ['read']);
  if (options.encoding) this.setEncoding(options.encoding);
}

const sizeOf = (state, chunk) => (state.isObjects ? 1 : chunk.length);

/** Asks the source for more, if there is room. */
function fill(stream, state, wanted = 1) {
  if (state.isReading || state.isEnded || stream.destroyed || state.length >= Math.max(state.limit, wanted)) return;
  state.isReading = true;
  base.whenConstructed(stream, () => {
    try {
      if (!stream.destroyed) stream._read(state.limit);
    } catch (error) {
      stream.destroy(error);
    }
  });
}

/** Arranges to tell the listeners what there is. */
function schedule(stream, state) {
  if (state.isScheduled) return;
  state.isScheduled = true;
  addTick(() => {
    state.isScheduled = false;
    if (state.hasNews && !stream.destroyed && stream.listenerCount('readable') > 0) {
      state.hasNews = false;
      stream.emit('readable');
    }
    while (state.isFlowing && stream.read() !== null);
    if (state.isFlowing !== null) fill(stream, state);
  });
}

function take(state, size) {
  if (state.isObjects || (size === undefined && (state.isFlowing || state.chunks.length === 1)))
    return state.chunks.shift();
  const whole =
    state.chunks.length === 1
      ? state.chunks[0]
      : state.decoder
        ? state.chunks.join('')
        : require('buffer').Buffer.concat(state.chunks);
  state.chunks = size < whole.length ? [whole.slice(size)] : [];
  return whole.slice(0, size);
}

function endIfDrained(stream, state) {
  if (!state.isEnded || state.length > 0) return;
  addTick(() => {
    if (state.hasEmittedEnd || state.length > 0 || stream.destroyed) return;
    state.hasEmittedEnd = true;
    stream.emit('end');
    base.retire(stream);
  });
}

function store(state, chunk, method) {
  if (sizeOf(state, chunk) === 0) return;
  state.chunks[method](chunk);
  state.length += sizeOf(state, chunk);
}

async function* iterate(stream, { destroyOnReturn = true } = {}) {
  let [wake, ending] = [];
  const onReadable = () => wake?.();
  stream.on('readable', onReadable);
  base.finished(stream, { writable: false }, (error) => ((ending = { error }), wake?.()));
  try {
    for (;;) {
      const chunk = stream.destroyed ? null : stream.read();
      if (chunk !== null) yield chunk;
      else if (!ending) await new Promise((resolve) => (wake = resolve));
      else if (ending.error) throw ending.error;
      else return;
    }
  } finally {
    stream.removeListener('readable', onReadable);
    if (destroyOnReturn && !ending) stream.destroy();
  }
}

base.inherit(Readable, Stream, base.lifeMembers);
base.inherit(Readable, Stream, {
  _read() {
    throw streamError('ERR_METHOD_NOT_IMPLEMENTED', 'The _read() method is not implemented');
  },
  push(chunk, encoding) {
    const state = this[READING];
    if (chunk === null) {
      if (state.decoder && !state.isEnded) store(state, state.decoder.end(), 'push');
      state.isEnded = true;
    } else if (state.isEnded) {
      this.destroy(streamError('ERR_STREAM_PUSH_AFTER_EOF', 'stream.push() after EOF'));
    } else if (state.isObjects) {
      store(state, chunk, 'push');
    } else if (chunk !== undefined) {
      const bytes = base.toChunk(chunk, encoding);
      store(state, state.decoder ? state.decoder.write(bytes) : bytes, 'push');
    }
    [state.isReading, state.hasNews] = [false, true];
    if (state.isFlowing && state.isPassingOn && state.chunks.length === 1) this.read();
    schedule(this, state);
    return !state.isEnded && state.length < state.limit;
  },
  unshift(chunk, encoding) {
    const state = this[READING];
    store(state, state.isObjects || state.decoder ? chunk : base.toChunk(chunk, encoding), 'unshift');
    schedule(this, state);
  },
  read(size) {
    const state = this[READING];
    const wanted = state.isObjects ? 1 : (size ?? 1);
    if (state.length < wanted) fill(this, state, wanted);
    const isReady = state.length >= wanted || (state.isEnded && state.length > 0);
    const chunk = isReady && size !== 0 && !this.destroyed ? take(state, size) : null;
    if (chunk !== null) {
      state.length -= sizeOf(state, chunk);
      this.emit('data', chunk);
    }
    endIfDrained(this, state);
    return chunk;
  },
  setEncoding(encoding) {
    const state = this[READING];
    state.decoder = new (require('string_decoder').StringDecoder)(encoding);
    if (state.isObjects) return this;
    const text = state.chunks
      .splice(0)
      .map((chunk) => state.decoder.write(chunk))
      .join('');
    state.length = 0;
    store(state, text, 'push');
    return this;
  },
  on(name, listener) {
    const state = this[READING];
    Stream.prototype.on.call(this, name, listener);
    if (name === 'data' && state.isFlowing !== false) this.resume();
    if (name === 'readable') {
      [state.isFlowing, state.hasNews] = [false, state.length > 0 || state.isEnded];
      schedule(this, state);
    }
    return this;
  },
  resume() {
    const state = this[READING];
    if (state.isFlowing) return this;
    state.isFlowing = this.listenerCount('readable') === 0;
    addTick(() => this.emit('resume'));
    schedule(this, state);
    return this;
  },
  pause() {
    if (this[READING].isFlowing === false) return this;
    this[READING].isFlowing = false;
    this.emit('pause');
    return this;
  },
  isPaused() {
    return this[READING].isFlowing === false;
  },
  pipe(target, { end = true } = {}) {
    const isStandard = (target.fd === 1 || target.fd === 2) && !(target instanceof Stream);
    const ours = {
      data: (chunk) => target.write(chunk) === false && this.pause(),
      end: () => (end && !isStandard ? target.end() : this.unpipe(target)),
    };
    const theirs = { drain: () => this.resume(), close: () => this.unpipe(target) };
    const links = [
      [this, ours],
      [target, theirs],
    ].flatMap(([on, all]) => Object.entries(all).map((link) => [on, ...link]));
    for (const [emitter, name, listener] of links) emitter.on(name, listener);
    this[READING].pipes.set(target, links);
    if (this.readableEnded) addTick(ours.end);
    target.emit('pipe', this);
    this.resume();
    return target;
  },
  unpipe(target) {
    const { pipes } = this[READING];
    for (const each of target ? [target] : [...pipes.keys()]) {
      for (const [emitter, name, listener] of pipes.get(each) ?? []) emitter.removeListener(name, listener);
      if (pipes.delete(each)) each.emit('unpipe', this);
    }
    return pipes.size === 0 ? this.pause() : this;
  },
  iterator(options) {
    return iterate(this, options);
  },
  [Symbol.asyncIterator]() {
    return iterate(this);
  },
  get readable() {
    return !this.destroyed && !this.readableEnded;
  },
  get readableEnded() {
    return this[READING].hasEmittedEnd;
  },
  get readableFlowing() {
    return this[READING].isFlowing;
  },
  get readableLength() {
    return this[READING].length;
  },
  get readableHighWaterMark() {
    return this[READING].limit;
  },
  get readableObjectMode() {
    return this[READING].isObjects;
  },
  get readableEncoding() {
    return this[READING].decoder?.encoding ?? null;
  },
});

/** @param {Iterable<unknown> | AsyncIterable<unknown> | string | Uint8Array} source @param {object} [options] */
Readable.from = (source, options) => {
  const items = typeof source === 'string' || source instanceof Uint8Array ? [source] : source;
  if (!items?.[Symbol.asyncIterator] && !items?.[Symbol.iterator]) {
    throw require('internal/errors').invalidType('iterable', 'an instance of Iterable', source);
  }
  const isAsync = Boolean(items[Symbol.asyncIterator]);
  const iterator = isAsync ? items[Symbol.asyncIterator]() : items[Symbol.iterator]();
  let isDone = false;
  return new Readable({
    objectMode: true,
    highWaterMark: 1,
    ...options,
    read() {
      const fail = (error) => this.destroy(error);
      // What is at hand is given at once, as in Node.
      const give = ({ done, value }) => {
        if (!done && typeof value?.then === 'function') value.then((ready) => give({ value: ready }), fail);
        else if (!done && value === null)
          fail(
            require('internal/errors').coded(
              TypeError,
              'ERR_STREAM_NULL_VALUES',
              'May not write null values to stream',
            ),
          );
        else this.push((isDone = done) ? null : value);
      };
      if (isAsync) Promise.resolve(iterator.next()).then(give).catch(fail);
      else give(iterator.next());
    },
    destroy(error, callback) {
      if (!isDone) Promise.try(() => iterator.return?.()).catch(() => {});
      callback(error);
    },
  });
};
Readable.fromWeb = (stream, options) => Readable.from(stream, { objectMode: false, ...options });
Readable.toWeb = (stream) => require('internal/web/streams').ReadableStream.from(stream);

const OPERATORS = {
  async *map(change) {
    for await (const item of this) yield await change(item);
  },
  async *filter(test) {
    for await (const item of this) if (await test(item)) yield item;
  },
  async *flatMap(change) {
    for await (const item of this) yield* await change(item);
  },
  async *drop(count) {
    for await (const item of this) if (count-- <= 0) yield item;
  },
  async *take(count) {
    if (count <= 0) return;
    for await (const item of this) {
      yield item;
      if (--count === 0) return;
    }
  },
};
for (const name in OPERATORS) {
  Readable.prototype[name] = function (argument) {
    return Readable.from(OPERATORS[name].call(this, argument));
  };
}

Object.assign(Readable.prototype, {
  toArray() {
    return Array.fromAsync(this);
  },
  async forEach(visit) {
    for await (const item of this) await visit(item);
  },
  async reduce(combine, ...start) {
    for await (const item of this) start = [start.length > 0 ? await combine(start[0], item) : item];
    return start[0];
  },
  async find(test) {
    for await (const item of this) if (await test(item)) return item;
  },
  async some(test) {
    return (await this.find(test)) !== undefined;
  },
  async every(test) {
    return !(await this.some(async (item) => !(await test(item))));
  },
});

exports.Readable = Readable;

Readable.prototype.addListener = Readable.prototype.on;
Object.defineProperty(
  Readable.prototype,
  '_readableState',
  base.stateView(READING, { ended: 'isEnded', endEmitted: 'hasEmittedEnd' }),
);
