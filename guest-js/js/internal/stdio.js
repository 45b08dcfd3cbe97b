// `process.stdin`, `process.stdout` and `process.stderr`.

const EventEmitter = require('events');
const shared = require('internal/bootstrap');
const { write: writeDescriptor } = native('files');
const { addTick } = native('schedule');

/** The streams whose `write` a script has replaced, by descriptor. The console goes through those. */
exports.replaced = [];

/** Writes at once, as Node does to files and pipes, so it needs none of a `Writable`'s buffering. */
class Output extends EventEmitter {
  writable = true;
  writableEnded = false;
  writableLength = 0;
  writableNeedDrain = false;
  destroyed = false;

  constructor(descriptor) {
    super();
    this.fd = descriptor;
  }

  get write() {
    return write;
  }

  set write(value) {
    Object.defineProperty(this, 'write', { value, writable: true, configurable: true });
    exports.replaced[this.fd] = this;
    shared.isPlain = false;
  }

  end(...args) {
    const callback = typeof args.at(-1) === 'function' ? args.pop() : undefined;
    if (args[0] !== undefined) this.write(...args);
    addTick(() => (callback?.(), this.emit('finish'), this.emit('close')));
    return this;
  }

  setDefaultEncoding() {
    return this;
  }

  cork() {}

  uncork() {}

  destroy() {
    return this;
  }
}

function write(data, encoding, callback = encoding) {
  const isPlain = typeof data === 'string' && typeof encoding !== 'string';
  writeDescriptor(this.fd, isPlain ? data : require('internal/bytes').toBytes(data, encoding, 'chunk'));
  if (typeof callback === 'function') addTick(callback);
  return true;
}

const streams = [];
exports.stdin = () => (streams[0] ??= new (require('internal/streams/descriptors').PipeReader)(0, false));
exports.stdout = () => (streams[1] ??= new Output(1));
exports.stderr = () => (streams[2] ??= new Output(2));
