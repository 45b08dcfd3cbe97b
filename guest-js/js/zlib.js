const { asBuffer, toBytes } = require('internal/bytes');
const { withCallback } = require('internal/fs/later');
const { zlib } = native('codecs');

const DEFAULT_LEVEL = 6;

function reword(error, operation, input) {
  if (error.code === 'ENOMEM') return error;
  const hasHeader = operation === 'gunzip' ? input[0] === 0x1f && input[1] === 0x8b : (input[0] & 15) === 8;
  if (operation !== 'inflateRaw' && input.length >= 2 && !hasHeader) return failure('incorrect header check');
  if (/end of file|incomplete/.test(error.message)) return failure('unexpected end of file', -5, 'Z_BUF_ERROR');
  return failure(/checksum/.test(error.message) ? 'incorrect data check' : error.message);
}

const failure = (message, errno = -3, code = 'Z_DATA_ERROR') => Object.assign(new Error(message), { errno, code });

function convert(name, data, { level = -1 } = {}) {
  const input = toBytes(data, undefined, 'buffer');
  const operation = name !== 'unzip' ? name : input[0] === 0x1f ? 'gunzip' : 'inflate';
  try {
    return asBuffer(zlib(operation, input, level < 0 ? DEFAULT_LEVEL : level));
  } catch (error) {
    throw reword(error, operation, input);
  }
}

/** It holds its input until that ends. */
function createStream(name, options) {
  const chunks = [];
  return new (require('stream').Transform)({
    transform: (chunk, encoding, callback) => (chunks.push(chunk), callback()),
    flush: (callback) => exports[name](require('buffer').Buffer.concat(chunks.splice(0)), options, callback),
  });
}

for (const name of ['gzip', 'gunzip', 'deflate', 'inflate', 'deflateRaw', 'inflateRaw', 'unzip']) {
  exports[`${name}Sync`] = (data, options) => convert(name, data, options);
  exports[name] = withCallback(exports[`${name}Sync`]);
  exports[`create${name[0].toUpperCase()}${name.slice(1)}`] = (options) => createStream(name, options);
}

for (const name of ['Compress', 'Decompress']) {
  exports[`brotli${name}`] =
    exports[`brotli${name}Sync`] =
    exports[`createBrotli${name}`] =
      () => {
        throw require('internal/errors').unsupported('Brotli', 'use gzip');
      };
}

/** @param {string | Uint8Array} data @param {number} [value] the checksum of what came before */
exports.crc32 = (data, value = 0) => {
  let crc = ~value;
  for (const byte of toBytes(data)) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (0xedb88320 & -(crc & 1));
  }
  return ~crc >>> 0;
};

exports.constants = { Z_NO_COMPRESSION: 0, Z_BEST_SPEED: 1, Z_BEST_COMPRESSION: 9, Z_DEFAULT_COMPRESSION: -1 };
