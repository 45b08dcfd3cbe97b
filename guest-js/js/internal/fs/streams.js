// `fs.createReadStream` and `fs.createWriteStream`.

const { finished, inherit } = require('internal/streams/base');
const { Readable } = require('internal/streams/readable');
const { Writable } = require('internal/streams/writable');
const { asBuffer } = require('internal/bytes');
const { toOptions } = require('internal/fs/arguments');
const { withCallback } = require('internal/fs/later');
const sync = require('internal/fs/sync');
const files = native('files');

/** The options that open and close the file of a stream. */
function lifeOptions(path, { fd, flags, mode, autoClose = true }, defaultFlags) {
  return {
    construct(callback) {
      withCallback(() => fd?.fd ?? fd ?? sync.openSync(path, flags ?? defaultFlags, mode))((error, descriptor) => {
        if (!error) Object.assign(this, { fd: descriptor, pending: false }).emit('open', descriptor);
        if (!error) this.emit('ready');
        callback(error);
      });
    },
    destroy(error, callback) {
      if (autoClose && fd?.close) fd.close();
      else if (autoClose && this.fd > 2) sync.closeSync(this.fd);
      callback(error);
    },
  };
}

function close(callback) {
  if (callback) finished(this, () => callback());
  return this.end ? this.end() : this.destroy();
}

/** Where a stream is in its file. */
const PLACE = Symbol('place');

// These are plain functions, because graceful-fs inherits with `ReadStream.apply(this, arguments)`.

function ReadStream(path, options) {
  if (!(this instanceof ReadStream)) return new ReadStream(path, options);
  const given = toOptions(options);
  Readable.call(this, { highWaterMark: 65536, ...given, ...lifeOptions(path, given, 'r') });
  Object.assign(this, { path, fd: null, pending: true, bytesRead: 0 });
  Object.defineProperty(this, PLACE, {
    value: { position: given.start, left: (given.end ?? Infinity) + 1 - (given.start ?? 0) },
  });
}

inherit(ReadStream, Readable, {
  close,
  _read(size) {
    const place = this[PLACE];
    files
      .whenReadable(this.fd)
      .then(() => {
        if (this.destroyed) return;
        const data = files.read(this.fd, Math.min(size, place.left), place.position);
        this.bytesRead += data.length;
        place.left -= data.length;
        if (place.position !== undefined) place.position += data.length;
        this.push(data.length > 0 ? asBuffer(data) : null);
      })
      .catch((error) => this.destroy(error));
  },
});

function WriteStream(path, options) {
  if (!(this instanceof WriteStream)) return new WriteStream(path, options);
  const given = toOptions(options);
  Writable.call(this, { ...given, defaultEncoding: given.encoding, ...lifeOptions(path, given, 'w') });
  Object.assign(this, { path, fd: null, pending: true, bytesWritten: 0 });
  Object.defineProperty(this, PLACE, { value: { position: given.start } });
}

inherit(WriteStream, Writable, {
  close,
  _write(chunk, encoding, callback) {
    const place = this[PLACE];
    try {
      this.bytesWritten += files.write(this.fd, chunk, place.position);
    } catch (error) {
      return callback(error);
    }
    if (place.position !== undefined) place.position += chunk.length;
    callback();
  },
});

module.exports = { ReadStream, WriteStream };
