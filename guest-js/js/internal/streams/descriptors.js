// Streams on pipes and on standard input.

const { Readable } = require('internal/streams/readable');
const { Writable } = require('internal/streams/writable');
const { asBuffer } = require('internal/bytes');
const files = native('files');

const CHUNK = 65536;

class PipeReader extends Readable {
  #ownsDescriptor;

  /** @param {number} descriptor @param {boolean} ownsDescriptor */
  constructor(descriptor, ownsDescriptor) {
    super({ highWaterMark: CHUNK });
    this.fd = descriptor;
    this.#ownsDescriptor = ownsDescriptor;
  }

  /** Standard input that has been paused does not keep the process alive. */
  #isWanted() {
    return this.#ownsDescriptor || !this.isPaused() || this.listenerCount('readable') > 0;
  }

  #updateRef() {
    if (!this.destroyed) files.refDescriptor(this.fd, this.#isWanted());
    return this;
  }

  _read() {
    files
      .whenReadable(this.fd)
      .then(() => {
        if (this.destroyed) return;
        const data = files.read(this.fd, CHUNK);
        this.push(data.length > 0 ? asBuffer(data) : null);
      })
      .catch((error) => this.destroy(error));
    this.#updateRef();
  }

  _destroy(error, callback) {
    if (this.#ownsDescriptor) files.close(this.fd);
    else files.refDescriptor(this.fd, false);
    callback(error);
  }

  on(name, listener) {
    return super.on(name, listener).#updateRef();
  }

  addListener(name, listener) {
    return this.on(name, listener);
  }

  pause() {
    return super.pause().#updateRef();
  }

  resume() {
    return super.resume().#updateRef();
  }

  unref() {
    files.refDescriptor(this.fd, false);
    return this;
  }
}

class PipeWriter extends Writable {
  /** @param {number} descriptor */
  constructor(descriptor) {
    super();
    this.fd = descriptor;
  }

  _write(chunk, encoding, callback) {
    const broken = () => Object.assign(new Error('write EPIPE'), { errno: -32, code: 'EPIPE', syscall: 'write' });
    // A real pipe would have taken a short write before the child could go.
    files
      .writeLater(this.fd, chunk)
      .then((isWritten) => callback(isWritten || chunk.length <= CHUNK ? null : broken()));
  }

  _destroy(error, callback) {
    files.close(this.fd);
    callback(error);
  }
}

module.exports = { PipeReader, PipeWriter };
