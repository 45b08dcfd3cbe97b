// The streams that are both written and read.

const { READING, Stream, inherit, streamError } = require('internal/streams/base');
const { Readable } = require('internal/streams/readable');
const { Writable, members } = require('internal/streams/writable');

const HELD = Symbol('the callback of a write that waits for a reader');

function Duplex(options = {}) {
  if (!(this instanceof Stream)) return new Duplex(options);
  Readable.call(this, options);
  Writable.call(this, options);
}
inherit(Duplex, Readable, members);

function Transform(options = {}) {
  if (!(this instanceof Stream)) return new Transform(options);
  Duplex.call(this, options);
  // What it makes goes to a flowing reader within the same write, as in Node.
  this[READING].isPassingOn = true;
  if (options.transform) this._transform = options.transform;
  if (options.flush) this._flush = options.flush;
}

inherit(Transform, Duplex, {
  _transform() {
    throw streamError('ERR_METHOD_NOT_IMPLEMENTED', 'The _transform() method is not implemented');
  },
  _write(chunk, encoding, callback) {
    const before = this.readableLength;
    this._transform(chunk, encoding, (error, result) => {
      if (error) return callback(error);
      if (result !== undefined && result !== null) this.push(result);
      const isFull = this.readableLength > before && this.readableLength >= this.readableHighWaterMark;
      if (isFull && !this.writableEnded) this[HELD] = callback;
      else callback();
    });
  },
  _read() {
    const callback = this[HELD];
    this[HELD] = undefined;
    callback?.();
  },
  _final(callback) {
    const finish = (error, result) => {
      if (error) return callback(error);
      if (result !== undefined && result !== null) this.push(result);
      this.push(null);
      callback();
    };
    if (this._flush) this._flush(finish);
    else finish();
  },
});

function PassThrough(options) {
  if (!(this instanceof Stream)) return new PassThrough(options);
  Transform.call(this, options);
}
inherit(PassThrough, Transform, { _transform: (chunk, encoding, callback) => callback(null, chunk) });

module.exports = { Duplex, PassThrough, Transform };
