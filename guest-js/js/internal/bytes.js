// Between strings and bytes, without needing `Buffer`.

const { encode, decode } = native('codecs');

const ENCODINGS = {
  __proto__: null,
  utf8: 'utf8',
  'utf-8': 'utf8',
  hex: 'hex',
  base64: 'base64',
  base64url: 'base64url',
  ascii: 'ascii',
  latin1: 'latin1',
  binary: 'latin1',
  ucs2: 'utf16le',
  'ucs-2': 'utf16le',
  utf16le: 'utf16le',
  'utf-16le': 'utf16le',
};

/** @param {unknown} name */
const isEncoding = (name) => typeof name === 'string' && name.toLowerCase() in ENCODINGS;

/** The one name that the native functions know an encoding by. @param {string} [name] */
function encodingOf(name) {
  const found = name ? (ENCODINGS[name] ?? ENCODINGS[`${name}`.toLowerCase()]) : 'utf8';
  if (!found) throw require('internal/errors').coded(TypeError, 'ERR_UNKNOWN_ENCODING', `Unknown encoding: ${name}`);
  return found;
}

/** @param {string | ArrayBufferView | ArrayBuffer} data @param {unknown} [encoding] @returns {Uint8Array} */
function toBytes(data, encoding, name = 'data') {
  if (typeof data === 'string') return encode(data, encodingOf(typeof encoding === 'string' ? encoding : undefined));
  if (data instanceof Uint8Array) return data;
  if (ArrayBuffer.isView(data)) return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
  if (data instanceof ArrayBuffer) return new Uint8Array(data);
  const expected = 'of type string or an instance of Buffer, TypedArray, or DataView';
  throw require('internal/errors').invalidType(name, expected, data);
}

/** @param {Uint8Array} bytes @param {string} [encoding] */
const toText = (bytes, encoding) => decode(bytes, encodingOf(encoding));

/** Makes a `Buffer` of bytes that nothing else holds. @param {Uint8Array} bytes */
const asBuffer = (bytes) => Object.setPrototypeOf(bytes, require('buffer').Buffer.prototype);

/** Text if an encoding is asked for, else a `Buffer`. @param {Uint8Array} bytes @param {string} [encoding] */
const present = (bytes, encoding) => (encoding && encoding !== 'buffer' ? toText(bytes, encoding) : asBuffer(bytes));

module.exports = { asBuffer, encodingOf, isEncoding, present, toBytes, toText };
