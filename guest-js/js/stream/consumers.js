const { Buffer } = require('buffer');

/** @param {AsyncIterable<string | Uint8Array>} stream */
exports.buffer = async (stream) => Buffer.concat(await Array.fromAsync(stream, (chunk) => Buffer.from(chunk)));
exports.arrayBuffer = async (stream) => (await exports.buffer(stream)).buffer;
exports.blob = async (stream) => new (require('buffer').Blob)([await exports.buffer(stream)]);
exports.text = async (stream) => (await exports.buffer(stream)).toString();
exports.json = async (stream) => JSON.parse(await exports.text(stream));
