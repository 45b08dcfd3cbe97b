// `Blob` and `File`.

const { Buffer } = require('buffer');
const { toBytes } = require('internal/bytes');

/** @type {(blob: Blob) => Buffer} */
let bytesOf;

class Blob {
  #bytes;

  static {
    bytesOf = (blob) => blob.#bytes;
  }

  constructor(parts = [], { type = '' } = {}) {
    const isBinary = (part) => ArrayBuffer.isView(part) || part instanceof ArrayBuffer;
    this.#bytes = Buffer.concat(
      Array.from(parts, (part) => (part instanceof Blob ? part.#bytes : toBytes(isBinary(part) ? part : `${part}`))),
    );
    this.size = this.#bytes.length;
    this.type = type.toLowerCase();
  }

  async bytes() {
    return new Uint8Array(this.#bytes);
  }

  async arrayBuffer() {
    return new Uint8Array(this.#bytes).buffer;
  }

  async text() {
    return this.#bytes.toString();
  }

  slice(start, end, type) {
    return new Blob([this.#bytes.subarray(start, end)], { type });
  }

  stream() {
    return require('internal/web/streams').ReadableStream.from([new Uint8Array(this.#bytes)]);
  }
}

class File extends Blob {
  constructor(parts, name, options) {
    super(parts, options);
    Object.assign(this, { name, lastModified: options?.lastModified ?? Date.now() });
  }
}

module.exports = { Blob, File, bytesOf };
