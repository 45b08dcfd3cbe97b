// `TextEncoder` and `TextDecoder`.

const { toBytes } = require('internal/bytes');

/** What Windows-1252 has where Latin-1 has controls. */
const WINDOWS_1252 = '€\x81‚ƒ„…†‡ˆ‰Š‹Œ\x8dŽ\x8f\x90‘’“”•–—˜™š›œ\x9džŸ';
const LABELS = [
  [/^utf-?8$/, 'utf-8', 'utf8'],
  [/^(utf-16(le)?|ucs-2)$/, 'utf-16le', 'utf16le'],
  [/^utf-16be$/, 'utf-16be', 'utf16le'],
  [/^(latin1|iso-?8859-1|(us-)?ascii|(windows-|cp)1252)$/, 'windows-1252', 'latin1'],
];

exports.TextEncoder = class TextEncoder {
  get encoding() {
    return 'utf-8';
  }

  encode(text = '') {
    return toBytes(`${text}`);
  }

  encodeInto(text, target) {
    const written = require('buffer').Buffer.prototype.write.call(target, text);
    return { read: require('internal/bytes').toText(target.subarray(0, written)).length, written };
  }
};

exports.TextDecoder = class TextDecoder {
  #decoder;
  #isAtStart = true;
  /** Half of a big-endian unit. */
  #odd = [];

  constructor(label = 'utf-8', { fatal = false, ignoreBOM = false } = {}) {
    const [, encoding, ours] = LABELS.find(([pattern]) => pattern.test(label.trim().toLowerCase())) ?? [];
    if (!encoding) {
      const message = `The "${label}" encoding is not supported; use utf-8, utf-16le or latin1, or the iconv command`;
      throw require('internal/errors').coded(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', message);
    }
    Object.assign(this, { encoding, fatal, ignoreBOM });
    this.#decoder = new (require('string_decoder').StringDecoder)(ours);
  }

  #swap(bytes, isPartial) {
    const all = require('buffer').Buffer.concat([Uint8Array.from(this.#odd), bytes]);
    this.#odd = isPartial ? all.subarray(all.length & ~1) : [];
    return all.subarray(0, all.length & ~1).swap16();
  }

  decode(data = new Uint8Array(), { stream = false } = {}) {
    const bytes = this.encoding === 'utf-16be' ? this.#swap(toBytes(data), stream) : toBytes(data);
    let text = stream ? this.#decoder.write(bytes) : this.#decoder.end(bytes);
    if (this.fatal && text.includes('\ufffd') && !native('codecs').isUtf8(bytes)) {
      const message = `The encoded data was not valid for encoding ${this.encoding}`;
      throw require('internal/errors').coded(TypeError, 'ERR_ENCODING_INVALID_ENCODED_DATA', message);
    }
    if (this.#isAtStart && !this.ignoreBOM && text[0] === '\ufeff') text = text.slice(1);
    this.#isAtStart = !stream;
    if (this.encoding !== 'windows-1252') return text;
    return text.replace(/[\x80-\x9f]/g, (control) => WINDOWS_1252[control.charCodeAt(0) - 0x80]);
  }
};
