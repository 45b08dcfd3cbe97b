const { encodingOf, toBytes, toText } = require('internal/bytes');

/** How many bytes at the end belong to a character that is not complete. */
function unfinished(bytes, encoding) {
  if (encoding.startsWith('base64')) return bytes.length % 3;
  if (encoding === 'utf16le') return (bytes.length % 2) + ((bytes[(bytes.length & ~1) - 1] & 0xfc) === 0xd8 ? 2 : 0);
  for (let count = 1; encoding === 'utf8' && count <= Math.min(3, bytes.length); count++) {
    const leadingOnes = Math.clz32(~(bytes[bytes.length - count] << 24));
    if (leadingOnes !== 1) return leadingOnes > count && leadingOnes <= 4 ? count : 0;
  }
  return 0;
}

exports.StringDecoder = class StringDecoder {
  #held = new Uint8Array();

  /** @param {string} [encoding] */
  constructor(encoding) {
    this.encoding = encodingOf(encoding);
  }

  /** @param {string | Uint8Array} chunk */
  write(chunk) {
    if (typeof chunk === 'string') return chunk;
    const bytes =
      this.#held.length > 0 ? require('buffer').Buffer.concat([this.#held, toBytes(chunk)]) : toBytes(chunk);
    const end = bytes.length - unfinished(bytes, this.encoding);
    this.#held = Uint8Array.from(bytes.subarray(end));
    return toText(bytes.subarray(0, end), this.encoding);
  }

  end(chunk = '') {
    const text = this.write(chunk) + toText(this.#held, this.encoding);
    this.#held = new Uint8Array();
    return text;
  }
};
