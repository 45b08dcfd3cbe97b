// AES in the modes ECB, CBC, CTR and GCM.

const { asBuffer, present, toBytes } = require('internal/bytes');
const { coded, unsupported } = require('internal/errors');
const { Buffer } = require('buffer');
const { StringDecoder } = require('string_decoder');
const { Transform } = require('stream');
const { aes, ghash } = native('codecs');

const BLOCK = 16;
const NAMES = [128, 192, 256].flatMap((bits) => ['cbc', 'ctr', 'ecb', 'gcm'].map((mode) => `aes-${bits}-${mode}`));

const ZEROS = new Uint8Array(BLOCK);

/** GCM's hash of both parts and their lengths. */
function hashParts(key, first, second) {
  const lengths = Buffer.alloc(BLOCK);
  [first, second].forEach(({ length }, index) => lengths.writeBigUInt64BE(BigInt(length) * 8n, index * 8));
  return ghash(key, [first, second, lengths]);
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
  #key;
  /** The last block of CBC, or the first counter. */
  #vector = ZEROS;
  /** How much of a counter mode's key stream is used. */
  #position = 0;
  /** Input that waits for the rest of its block. */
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
    [this.#mode, this.#decrypts, this.#key] = [mode, decrypts, new Uint8Array(key)];
    if (mode === 'gcm') this.#startGcm(iv, options?.authTagLength);
    else if (mode !== 'ecb') this.#vector = new Uint8Array(iv);
  }

  get #counts() {
    return this.#mode === 'ctr' || this.#mode === 'gcm';
  }

  #startGcm(iv, tagLength) {
    if (tagLength !== undefined) expectTagLength(tagLength);
    const key = aes('encrypt ecb', this.#key, ZEROS, ZEROS);
    this.#vector = iv.length === 12 ? Uint8Array.of(...iv, 0, 0, 0, 1) : hashParts(key, Buffer.alloc(0), iv);
    // The first block of the key stream masks the tag.
    this.#position = BLOCK;
    this.#gcm = { key, extra: [], text: [], tagLength };
  }

  /** The results of whole blocks. */
  #convert(input) {
    const output = aes(`${this.#decrypts ? 'decrypt' : 'encrypt'} ${this.#mode}`, this.#key, this.#vector, input);
    if (input.length > 0) this.#vector = new Uint8Array((this.#decrypts ? input : output).subarray(-BLOCK));
    return asBuffer(output);
  }

  #mask(input) {
    const output = asBuffer(aes(this.#mode, this.#key, this.#vector, input, this.#position));
    this.#position += input.length;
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
    const block = this.#convert(rest);
    const count = block[BLOCK - 1];
    if (count === 0 || count > BLOCK || block.subarray(-count).some((byte) => byte !== count))
      throw coded(Error, 'ERR_OSSL_BAD_DECRYPT', 'error:1C800064:Provider routines::bad decrypt');
    return block.subarray(0, -count);
  }

  #authenticate() {
    const { key, extra, text, tag, tagLength } = this.#gcm;
    const hash = hashParts(key, Buffer.concat(extra), Buffer.concat(text.splice(0)));
    const found = asBuffer(aes('gcm', this.#key, this.#vector, hash, 0));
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
