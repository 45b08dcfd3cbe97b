// AES in the modes ECB, CBC, CTR and GCM. Its tables make its timing depend on the key.

const { present, toBytes } = require('internal/bytes');
const { coded, unsupported } = require('internal/errors');
const { Buffer } = require('buffer');
const { StringDecoder } = require('string_decoder');
const { Transform } = require('stream');

const BLOCK = 16;
const NAMES = [128, 192, 256].flatMap((bits) => ['cbc', 'ctr', 'ecb', 'gcm'].map((mode) => `aes-${bits}-${mode}`));

const double = (byte) => ((byte << 1) ^ (byte & 0x80 ? 0x1b : 0)) & 255;
const times = (a, b) => (b === 0 ? 0 : (b & 1 ? a : 0) ^ times(double(a), b >> 1));
const rotate = (word, bits) => (word >>> bits) | (word << (32 - bits));

const [BOX, UNBOX] = [new Uint8Array(256), new Uint8Array(256)];
// 3 generates the field, and 0xf6 is its inverse.
for (let count = 0, power = 1, inverse = 1; count < 255; count++) {
  const spread = inverse ^ (inverse << 1) ^ (inverse << 2) ^ (inverse << 3) ^ (inverse << 4);
  BOX[power] = spread ^ (spread >> 8) ^ 0x63;
  [power, inverse] = [times(power, 3), times(inverse, 0xf6)];
}
BOX[0] = 0x63;
BOX.forEach((byte, index) => (UNBOX[byte] = index));

/** For each row, what a byte there adds to its column in a round. */
function tablesOf(box, factors) {
  const first = Int32Array.from(box, (byte) => factors.reduce((word, factor) => (word << 8) | times(byte, factor), 0));
  return [0, 8, 16, 24].map((bits) => first.map((word) => rotate(word, bits)));
}
const [MIX, UNMIX] = [tablesOf(BOX, [2, 1, 1, 3]), tablesOf(UNBOX, [14, 9, 13, 11])];

const substitute = (box, a, b, c, d) =>
  (box[a >>> 24] << 24) | (box[(b >> 16) & 255] << 16) | (box[(c >> 8) & 255] << 8) | box[d & 255];
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const wordsAt = (view, at) => [view.getInt32(at), view.getInt32(at + 4), view.getInt32(at + 8), view.getInt32(at + 12)];
const xor = (a, b) => [a[0] ^ b[0], a[1] ^ b[1], a[2] ^ b[2], a[3] ^ b[3]];

function toBlock(words) {
  const bytes = Buffer.alloc(BLOCK);
  words.forEach((word, index) => bytes.writeInt32BE(word | 0, index * 4));
  return bytes;
}

function expandKey(key) {
  const size = key.length / 4;
  const words = Array.from({ length: size }, (_, index) => viewOf(key).getInt32(index * 4));
  for (let index = size, constant = 1; index < 4 * (size + 7); index++) {
    let word = words[index - 1];
    if (index % size === 0 || (size === 8 && index % size === 4)) word = substitute(BOX, word, word, word, word);
    if (index % size === 0) [word, constant] = [rotate(word, 24) ^ (constant << 24), double(constant)];
    words.push(words[index - size] ^ word);
  }
  return words;
}

/** Decrypting is the same rounds, with other tables and keys, over the columns in the order 0, 3, 2, 1. */
function invertKeys(keys) {
  return keys.map((_, index) => {
    const word = keys[keys.length - 4 - (index & ~3) + (-index & 3)];
    if (index < 4 || index >= keys.length - 4) return word;
    return UNMIX.reduce((sum, table, row) => sum ^ table[BOX[(word >>> (24 - 8 * row)) & 255]], 0);
  });
}

function rounds(block, keys, [t0, t1, t2, t3], box) {
  let [a, b, c, d] = xor(block, keys);
  let at = 4;
  while (at < keys.length - 4) {
    const e = t0[a >>> 24] ^ t1[(b >> 16) & 255] ^ t2[(c >> 8) & 255] ^ t3[d & 255] ^ keys[at++];
    const f = t0[b >>> 24] ^ t1[(c >> 16) & 255] ^ t2[(d >> 8) & 255] ^ t3[a & 255] ^ keys[at++];
    const g = t0[c >>> 24] ^ t1[(d >> 16) & 255] ^ t2[(a >> 8) & 255] ^ t3[b & 255] ^ keys[at++];
    d = t0[d >>> 24] ^ t1[(a >> 16) & 255] ^ t2[(b >> 8) & 255] ^ t3[c & 255] ^ keys[at++];
    a = e;
    b = f;
    c = g;
  }
  return [
    substitute(box, a, b, c, d) ^ keys[at],
    substitute(box, b, c, d, a) ^ keys[at + 1],
    substitute(box, c, d, a, b) ^ keys[at + 2],
    substitute(box, d, a, b, c) ^ keys[at + 3],
  ];
}

const mirror = (words) => [words[0], words[3], words[2], words[1]];

/** GCM's hash of both parts and their lengths. */
function ghash(key, first, second) {
  const shifted = [key];
  while (shifted.length < 128) {
    const [a, b, c, d] = shifted.at(-1);
    shifted.push([
      (a >>> 1) ^ (d & 1 ? 0xe1000000 : 0),
      (b >>> 1) | (a << 31),
      (c >>> 1) | (b << 31),
      (d >>> 1) | (c << 31),
    ]);
  }
  // The key's product with each value of each nibble.
  const products = [];
  for (let nibble = 0; nibble < 32; nibble++) {
    const row = [[0, 0, 0, 0]];
    for (let bit = 3; bit >= 0; bit--) row.push(...row.map((words) => xor(words, shifted[nibble * 4 + bit])));
    products.push(row);
  }
  const lengths = toBlock([first, second].flatMap(({ length }) => [length >>> 29, length << 3]));
  let sum = [0, 0, 0, 0];
  for (const part of [first, second, lengths]) {
    const view = viewOf(Buffer.concat([part, Buffer.alloc(-part.length & 15)]));
    for (let at = 0; at < view.byteLength; at += BLOCK) {
      const words = xor(sum, wordsAt(view, at));
      sum = [0, 0, 0, 0];
      for (let nibble = 0; nibble < 32; nibble++)
        sum = xor(sum, products[nibble][(words[nibble >> 3] >>> (28 - 4 * (nibble & 7))) & 15]);
    }
  }
  return sum;
}

const stateError = (action) => coded(Error, 'ERR_CRYPTO_INVALID_STATE', `Invalid state for operation ${action}`);
const lengthError = () =>
  coded(Error, 'ERR_OSSL_WRONG_FINAL_BLOCK_LENGTH', 'error:1C80006B:Provider routines::wrong final block length');

function expectTagLength(length, wanted = length) {
  if (length === wanted && (length === 4 || length === 8 || (length >= 12 && length <= BLOCK))) return length;
  throw coded(TypeError, 'ERR_CRYPTO_INVALID_AUTH_TAG', `Invalid authentication tag length: ${length}`);
}

class Aes extends Transform {
  #mode;
  #decrypts;
  #keys;
  /** The last block of CBC, or the next counter. */
  #chain;
  /** Input that is less than a block, or in a counter mode the unused part of the key stream. */
  #pending = Buffer.alloc(0);
  #pads = true;
  #isFinal = false;
  #decoder;
  #gcm;

  constructor(decrypts, name, secret, vector, options) {
    super(options);
    const known = `${name}`.toLowerCase().replace(/^aes-?(\d+)$/, 'aes-$1-cbc');
    if (!NAMES.includes(known)) throw unsupported(`The cipher ${name}`, 'there is AES in CBC, CTR, ECB and GCM');
    const [, bits, mode] = known.split('-');
    const [key, iv] = [toBytes(secret, undefined, 'key'), toBytes(vector === null ? '' : vector, undefined, 'iv')];
    if (mode === 'gcm' ? iv.length === 0 : iv.length !== (mode === 'ecb' ? 0 : BLOCK))
      throw coded(TypeError, 'ERR_CRYPTO_INVALID_IV', 'Invalid initialization vector');
    if (key.length !== bits / 8) throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
    [this.#mode, this.#decrypts, this.#keys] = [mode, decrypts, expandKey(key)];
    if (decrypts && !this.#counts) this.#keys = invertKeys(this.#keys);
    if (mode === 'gcm') this.#startGcm(iv, options?.authTagLength);
    else if (mode !== 'ecb') this.#chain = wordsAt(viewOf(iv), 0);
  }

  get #counts() {
    return this.#mode === 'ctr' || this.#mode === 'gcm';
  }

  #startGcm(iv, tagLength) {
    if (tagLength !== undefined) expectTagLength(tagLength);
    const key = rounds([0, 0, 0, 0], this.#keys, MIX, BOX);
    const counter = Buffer.concat([iv, Uint8Array.of(0, 0, 0, 1)]);
    this.#chain = iv.length === 12 ? wordsAt(viewOf(counter), 0) : ghash(key, Buffer.alloc(0), iv);
    this.#gcm = { key, mask: this.#next(), extra: [], text: [], tagLength };
  }

  /** One block's result. A counter mode takes no input. */
  #next(block) {
    const chain = this.#chain;
    if (this.#counts) {
      const result = rounds(chain, this.#keys, MIX, BOX);
      for (let index = 3; index >= (this.#mode === 'gcm' ? 3 : 0); index--)
        if ((chain[index] = (chain[index] + 1) | 0) !== 0) break;
      return result;
    }
    const result = this.#decrypts
      ? mirror(rounds(mirror(block), this.#keys, UNMIX, UNBOX))
      : rounds(chain ? xor(block, chain) : block, this.#keys, MIX, BOX);
    if (chain) this.#chain = this.#decrypts ? block : result;
    return chain && this.#decrypts ? xor(result, chain) : result;
  }

  /** Replaces whole blocks by their results. */
  #convert(bytes) {
    const view = viewOf(bytes);
    for (let at = 0; at < bytes.length; at += BLOCK) {
      const words = this.#next(wordsAt(view, at));
      for (let index = 0; index < 4; index++) view.setInt32(at + index * 4, words[index]);
    }
    return bytes;
  }

  #mask(input) {
    const blocks = Math.max(0, Math.ceil((input.length - this.#pending.length) / BLOCK));
    const stream = Buffer.concat([this.#pending, this.#convert(Buffer.alloc(blocks * BLOCK))]);
    this.#pending = stream.subarray(input.length);
    const output = Buffer.alloc(input.length);
    for (let index = 0; index < input.length; index++) output[index] = input[index] ^ stream[index];
    this.#gcm?.text.push(Buffer.from(this.#decrypts ? input : output));
    return output;
  }

  #present(bytes, encoding) {
    if (!encoding || encoding === 'buffer') return present(new Uint8Array(bytes));
    this.#decoder ??= new StringDecoder(encoding);
    return this.#isFinal ? this.#decoder.end(bytes) : this.#decoder.write(bytes);
  }

  update(data, from, to) {
    if (this.#isFinal) throw new Error('Trying to add data in unsupported state');
    const input = toBytes(data, from);
    if (this.#counts) return this.#present(this.#mask(input), to);
    const all = Buffer.concat([this.#pending, input]);
    // The last block may be padding.
    const ready = Math.max(0, all.length - Number(this.#decrypts && this.#pads)) & ~15;
    this.#pending = all.subarray(ready);
    return this.#present(this.#convert(all.subarray(0, ready)), to);
  }

  final(encoding) {
    if (this.#isFinal) throw coded(Error, 'ERR_CRYPTO_INVALID_STATE', 'Invalid state');
    this.#isFinal = true;
    if (this.#gcm) this.#authenticate();
    return this.#present(this.#counts ? Buffer.alloc(0) : this.#lastBlock(), encoding);
  }

  #lastBlock() {
    const [rest, missing] = [this.#pending, BLOCK - this.#pending.length];
    if (this.#pads && !this.#decrypts) return this.#convert(Buffer.concat([rest, Buffer.alloc(missing, missing)]));
    if (rest.length !== (this.#pads ? BLOCK : 0)) throw lengthError();
    if (!this.#pads) return rest;
    const count = this.#convert(rest)[BLOCK - 1];
    if (count === 0 || count > BLOCK || rest.subarray(-count).some((byte) => byte !== count))
      throw coded(Error, 'ERR_OSSL_BAD_DECRYPT', 'error:1C800064:Provider routines::bad decrypt');
    return rest.subarray(0, -count);
  }

  #authenticate() {
    const { key, mask, extra, text, tag, tagLength } = this.#gcm;
    const found = toBlock(xor(mask, ghash(key, Buffer.concat(extra), Buffer.concat(text.splice(0)))));
    if (!this.#decrypts) this.#gcm.tag = found.subarray(0, tagLength);
    else if (!tag?.equals(found.subarray(0, tag.length)))
      throw new Error('Unsupported state or unable to authenticate data');
  }

  setAutoPadding(pads = true) {
    this.#pads = Boolean(pads);
    return this;
  }

  setAAD(data, options) {
    if (!this.#gcm || this.#isFinal || this.#gcm.text.length > 0) throw stateError('setAAD');
    this.#gcm.extra.push(Buffer.from(toBytes(data, options?.encoding, 'buffer')));
    return this;
  }

  getAuthTag() {
    if (this.#decrypts || !this.#gcm?.tag) throw stateError('getAuthTag');
    return Buffer.from(this.#gcm.tag);
  }

  setAuthTag(data, encoding) {
    if (!this.#decrypts || !this.#gcm || this.#gcm.tag || this.#isFinal) throw stateError('setAuthTag');
    const tag = Buffer.from(toBytes(data, encoding, 'buffer'));
    expectTagLength(tag.length, this.#gcm.tagLength);
    this.#gcm.tag = tag;
    return this;
  }

  _transform(chunk, encoding, callback) {
    callback(null, this.update(chunk, encoding));
  }

  _flush(callback) {
    try {
      this.push(this.final());
    } catch (error) {
      return callback(error);
    }
    callback();
  }
}

class Cipheriv extends Aes {}
class Decipheriv extends Aes {}

exports.NAMES = NAMES;
exports.createCipheriv = (...args) => new Cipheriv(false, ...args);
exports.createDecipheriv = (...args) => new Decipheriv(true, ...args);
