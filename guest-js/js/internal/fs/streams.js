// `fs.createReadStream` and `fs.createWriteStream`.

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
  if (callback) require('internal/streams/base').finished(this, () => callback());
  return this.end ? this.end() : this.destroy();
}

class ReadStream extends Readable {
  #position;
  #left;

  constructor(path, options) {
    const given = toOptions(options);
    super({ highWaterMark: 65536, ...given, ...lifeOptions(path, given, 'r') });
    Object.assign(this, { path, fd: null, pending: true, bytesRead: 0, close });
    this.#position = given.start;
    this.#left = (given.end ?? Infinity) + 1 - (given.start ?? 0);
  }

  _read(size) {
    files
      .whenReadable(this.fd)
      .then(() => {
        if (this.destroyed) return;
        const data = files.read(this.fd, Math.min(size, this.#left), this.#position);
        this.bytesRead += data.length;
        this.#left -= data.length;
        if (this.#position !== undefined) this.#position += data.length;
        this.push(data.length > 0 ? asBuffer(data) : null);
      })
      .catch((error) => this.destroy(error));
  }
}

class WriteStream extends Writable {
  #position;

  constructor(path, options) {
    const given = toOptions(options);
    super({ ...given, defaultEncoding: given.encoding, ...lifeOptions(path, given, 'w') });
    Object.assign(this, { path, fd: null, pending: true, bytesWritten: 0, close });
    this.#position = given.start;
  }

  _write(chunk, encoding, callback) {
    try {
      this.bytesWritten += files.write(this.fd, chunk, this.#position);
    } catch (error) {
      return callback(error);
    }
    if (this.#position !== undefined) this.#position += chunk.length;
    callback();
  }
}

module.exports = { ReadStream, WriteStream };
