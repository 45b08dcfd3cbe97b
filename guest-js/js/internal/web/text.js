// `TextEncoder` and `TextDecoder`.

const { toBytes } = require('internal/bytes');
const { coded } = require('internal/errors');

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
  #decode;

  constructor(label = 'utf-8', options) {
    const [fatal, ignoreBOM] = [Boolean(options?.fatal), Boolean(options?.ignoreBOM)];
    const [encoding, decode] = native('codecs').openDecoder(`${label}`, fatal, ignoreBOM) ?? [];
    if (!encoding) throw coded(RangeError, 'ERR_ENCODING_NOT_SUPPORTED', `The "${label}" encoding is not supported`);
    Object.assign(this, { encoding, fatal, ignoreBOM });
    this.#decode = decode;
  }

  decode(data = new Uint8Array(), options) {
    const text = this.#decode(toBytes(data), !options?.stream);
    if (text !== undefined) return text;
    throw coded(
      TypeError,
      'ERR_ENCODING_INVALID_ENCODED_DATA',
      `The encoded data was not valid for encoding ${this.encoding}`,
    );
  }
};
