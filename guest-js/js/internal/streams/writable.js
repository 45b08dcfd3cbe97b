// `stream.Writable`.

const base = require('internal/streams/base');
const { addTick } = native('schedule');

const { Stream, WRITING, streamError } = base;

function Writable(options = {}) {
  if (!(this instanceof Stream)) return new Writable(options);
  const flags = {
    isBusy: false,
    isEnded: false,
    isFinished: false,
    needsDrain: false,
    keepsStrings: options.decodeStrings === false,
  };
  const encoding = options.defaultEncoding ?? 'utf8';
  base.hide(this, WRITING, {
    ...base.limitsOf(options, 'writable'),
    ...flags,
    encoding,
    queue: [],
    next: 0,
    length: 0,
    corks: 0,
  });
  base.begin(this, options, ['write', 'writev', 'final']);
}

/** The whole queue as one entry, for `_writev`. */
function takeAll(state) {
  const entries = state.queue.splice(state.next);
  return {
    batch: entries.map(({ chunk, encoding }) => ({ chunk, encoding })),
    size: entries.reduce((sum, { size }) => sum + size, 0),
    callback: (error) => entries.forEach(({ callback }) => callback?.(error)),
  };
}

/** Hands queued chunks to `_write` for as long as it takes them at once. */
function pump(stream, state) {
  while (!state.isBusy && state.corks === 0 && !stream.destroyed && state.next < state.queue.length) {
    const isBatch = stream._writev && state.queue.length - state.next > 1;
    const { chunk, encoding, size, callback, batch } = isBatch ? takeAll(state) : state.queue[state.next++];
    if (state.next === state.queue.length) [state.queue, state.next] = [[], 0];
    let isSync = true;
    state.isBusy = true;
    const done = (error) => {
      [state.isBusy, state.length] = [false, state.length - size];
      if (callback) addTick(() => callback(error ?? null));
      if (error) stream.destroy(error);
      else if (!isSync) pump(stream, state);
    };
    base.whenConstructed(
      stream,
      () => stream.destroyed || (batch ? stream._writev(batch, done) : stream._write(chunk, encoding, done)),
    );
    isSync = false;
  }
  if (!state.isBusy && (state.needsDrain || state.isEnded) && !state.isSettling) {
    state.isSettling = true;
    addTick(() => settle(stream, state));
  }
}

/** Once nothing is queued: asks for more, or finishes. */
function settle(stream, state) {
  state.isSettling = false;
  if (state.isBusy || state.next < state.queue.length || stream.destroyed) return;
  if (!state.isEnded) {
    state.needsDrain = false;
    return void stream.emit('drain');
  }
  state.isBusy = true;
  const finish = (error) => {
    if (error) return void stream.destroy(error);
    addTick(() => {
      if (stream.destroyed) return;
      state.isFinished = true;
      stream.emit('finish');
      base.retire(stream);
    });
  };
  base.whenConstructed(stream, () => {
    try {
      if (stream._final) stream._final(finish);
      else finish();
    } catch (error) {
      finish(error);
    }
  });
}

const members = {
  _write(chunk, encoding, callback) {
    if (!this._writev) throw streamError('ERR_METHOD_NOT_IMPLEMENTED', 'The _write() method is not implemented');
    this._writev([{ chunk, encoding }], callback);
  },
  write(chunk, encoding, callback) {
    const state = this[WRITING];
    if (typeof encoding === 'function') [callback, encoding] = [encoding];
    encoding ??= state.encoding;
    if (chunk === null)
      throw require('internal/errors').coded(
        TypeError,
        'ERR_STREAM_NULL_VALUES',
        'May not write null values to stream',
      );
    if (!state.isObjects && !(state.keepsStrings && typeof chunk === 'string'))
      [chunk, encoding] = [base.toChunk(chunk, encoding), 'buffer'];
    if (state.isEnded || this.destroyed) {
      const error = state.isEnded
        ? streamError('ERR_STREAM_WRITE_AFTER_END', 'write after end')
        : streamError('ERR_STREAM_DESTROYED', 'Cannot call write after a stream was destroyed');
      if (callback) addTick(() => callback(error));
      this.destroy(error);
      return false;
    }
    const size = state.isObjects ? 1 : chunk.length;
    const hasRoom = (state.length += size) < state.limit;
    state.needsDrain ||= !hasRoom;
    state.queue.push({ chunk, encoding, size, callback });
    pump(this, state);
    return hasRoom;
  },
  end(...args) {
    const state = this[WRITING];
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    if (args[0] !== undefined && args[0] !== null) this.write(args[0], args[1]);
    if (callback && state.isFinished) addTick(callback);
    else if (callback)
      this.prependOnceListener('finish', () => callback(null)).once(
        'close',
        () => state.isFinished || callback(this.errored),
      );
    [state.isEnded, state.corks] = [true, 0];
    pump(this, state);
    return this;
  },
  cork() {
    this[WRITING].corks++;
  },
  uncork() {
    this[WRITING].corks = Math.max(0, this[WRITING].corks - 1);
    pump(this, this[WRITING]);
  },
  setDefaultEncoding(encoding) {
    this[WRITING].encoding = encoding;
    return this;
  },
  get writable() {
    return !this.destroyed && !this.writableEnded;
  },
  get writableEnded() {
    return this[WRITING].isEnded;
  },
  get writableFinished() {
    return this[WRITING].isFinished;
  },
  get writableLength() {
    return this[WRITING].length;
  },
  get writableNeedDrain() {
    return this[WRITING].needsDrain;
  },
  get writableHighWaterMark() {
    return this[WRITING].limit;
  },
  get writableObjectMode() {
    return this[WRITING].isObjects;
  },
};
Object.defineProperty(
  members,
  '_writableState',
  base.stateView(WRITING, { ending: 'isEnded', ended: 'isEnded', finished: 'isFinished' }),
);

base.inherit(Writable, Stream, base.lifeMembers);
base.inherit(Writable, Stream, members);

Writable.toWeb = (stream) => {
  const ended = new Promise((resolve, reject) =>
    base.finished(stream, { readable: false }, (error) => (error ? reject(error) : resolve())),
  );
  ended.catch(() => {});
  return new (require('internal/web/streams').WritableStream)({
    write: (chunk) =>
      new Promise((resolve, reject) => stream.write(chunk, (error) => (error ? reject(error) : resolve()))),
    close: () => (stream.end(), ended),
    abort: (reason) => void stream.destroy(reason),
  });
};

Writable.fromWeb = (stream, options) => {
  const writer = stream.getWriter();
  const relay = (promise, callback) => void promise.then(() => callback(), callback);
  return new Writable({
    ...options,
    write: (chunk, encoding, callback) => relay(writer.write(chunk), callback),
    final: (callback) => relay(writer.close(), callback),
  });
};

// A duplex stream is writable too, though it inherits from `Readable`.
Object.defineProperty(Writable, Symbol.hasInstance, {
  value(object) {
    return this === Writable
      ? object?.[WRITING] !== undefined
      : Object.prototype.isPrototypeOf.call(this.prototype, object);
  },
});

module.exports = { Writable, members };
