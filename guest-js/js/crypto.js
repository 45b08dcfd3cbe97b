const { asBuffer, present, toBytes, toText } = require('internal/bytes');
const { coded, expectType, outOfRange, unsupported } = require('internal/errors');
const { withCallback } = require('internal/fs/later');
const { digest } = native('codecs');
const system = native('system');

const BLOCK_SIZES = {
  __proto__: null,
  md5: 64,
  sha1: 64,
  sha224: 64,
  sha256: 64,
  sha384: 128,
  sha512: 128,
  sha3224: 144,
  sha3256: 136,
  sha3384: 104,
  sha3512: 72,
};
const HASHES = Object.keys(BLOCK_SIZES).map((name) => name.replace(/^sha3(?=...)/, 'sha3-'));

function algorithmOf(name) {
  const algorithm = `${name?.name ?? name}`.toLowerCase().replace(/^rsa-|-/g, '');
  if (algorithm in BLOCK_SIZES) return algorithm;
  throw new Error(`Digest method not supported: ${name}. These are: ${HASHES.join(', ')}`);
}

/** A secret key. */
class KeyObject {
  #bytes;

  constructor(bytes) {
    this.#bytes = new Uint8Array(bytes);
  }

  get type() {
    return 'secret';
  }

  get symmetricKeySize() {
    return this.#bytes.length;
  }

  export(options) {
    return options?.format === 'jwk'
      ? { kty: 'oct', k: toText(this.#bytes, 'base64url') }
      : asBuffer(this.#bytes.slice());
  }
}

const secretOf = (key) => (key instanceof KeyObject ? key.export() : key);

/** @returns {(pieces: Uint8Array[]) => Uint8Array} */
function hmacWith(algorithm, secret) {
  const [block, key] = [new Uint8Array(BLOCK_SIZES[algorithm]), toBytes(secretOf(secret), undefined, 'key')];
  block.set(key.length > block.length ? digest(algorithm, [key]) : key);
  const [inner, outer] = [0x36, 0x5c].map((pad) => block.map((byte) => byte ^ pad));
  return (pieces) => digest(algorithm, [outer, digest(algorithm, [inner, ...pieces])]);
}

/** It keeps its input until the digest is asked for. */
class Hash {
  #pieces;
  #finish;

  constructor(finish, pieces = []) {
    [this.#finish, this.#pieces] = [finish, pieces];
  }

  #open() {
    if (!this.#pieces) throw coded(Error, 'ERR_CRYPTO_HASH_FINALIZED', 'Digest already called');
    return this.#pieces;
  }

  update(data, encoding) {
    const isText = typeof data === 'string';
    this.#open().push(isText && !encoding ? data : isText ? toBytes(data, encoding) : new Uint8Array(toBytes(data)));
    return this;
  }

  copy() {
    return new Hash(this.#finish, [...this.#open()]);
  }

  digest(encoding) {
    const bytes = this.#finish(this.#open());
    this.#pieces = undefined;
    return present(bytes, encoding);
  }
}

// A hash becomes a stream when it is first used as one, which spares the rest the cost.
for (const name of ['on', 'once', 'write', 'end', 'pipe', 'read', 'setEncoding']) {
  Hash.prototype[name] = function (...args) {
    const { Transform } = require('stream');
    const { update, copy, digest: finish } = Hash.prototype;
    let last;
    Object.assign(Object.setPrototypeOf(this, Transform.prototype), { update, copy });
    this.digest = (encoding) => present(new Uint8Array((last ??= finish.call(this))), encoding);
    Transform.call(this, {
      transform: (chunk, encoding, callback) => (this.update(chunk), callback()),
      flush: (callback) => callback(null, this.digest()),
    });
    return this[name](...args);
  };
}

function createHash(name) {
  const algorithm = algorithmOf(name);
  return new Hash((pieces) => digest(algorithm, pieces));
}

function randomFillSync(target, offset = 0, size) {
  const bytes = toBytes(target);
  bytes.set(system.randomBytes(size ?? bytes.length - offset), offset);
  return target;
}

function randomInt(...bounds) {
  const [min, max] = bounds.length === 1 ? [0, ...bounds] : bounds;
  if (!(max > min && max - min <= 2 ** 48)) throw outOfRange('max', `greater than the value of "min" (${min})`, max);
  const limit = 2 ** 48 - (2 ** 48 % (max - min));
  for (;;) {
    const drawn = system.randomBytes(6).reduce((sum, byte) => sum * 256 + byte);
    if (drawn < limit) return min + (drawn % (max - min));
  }
}

function randomUUID() {
  const bytes = system.randomBytes(16);
  [bytes[6], bytes[8]] = [(bytes[6] & 15) | 0x40, (bytes[8] & 63) | 0x80];
  return toText(bytes, 'hex').replace(/(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-');
}

function pbkdf2Sync(password, salt, iterations, length, name) {
  const [hmac, key] = [hmacWith(algorithmOf(name), password), []];
  for (let block = 1; key.length < length; block++) {
    let round = hmac([toBytes(salt), Uint8Array.of(block >> 24, block >> 16, block >> 8, block)]);
    const sum = round.slice();
    for (let count = 1; count < iterations; count++) {
      round = hmac([round]);
      for (let index = 0; index < sum.length; index++) sum[index] ^= round[index];
    }
    key.push(...sum);
  }
  return asBuffer(Uint8Array.from(key.slice(0, length)));
}

function hkdfSync(name, secret, salt, info, length) {
  const algorithm = algorithmOf(name);
  const [hmac, key] = [hmacWith(algorithm, hmacWith(algorithm, salt)([toBytes(secretOf(secret))])), []];
  for (let block = 1, last = new Uint8Array(); key.length < length; block++) {
    if (block > 255) throw coded(RangeError, 'ERR_CRYPTO_INVALID_KEYLEN', 'Invalid key length');
    key.push(...(last = hmac([last, toBytes(info), Uint8Array.of(block)])));
  }
  return Uint8Array.from(key.slice(0, length)).buffer;
}

function scryptSync(password, salt, length, options = {}) {
  const { cost = 16384, blockSize = 8, parallelization = 1, maxmem = 32 << 20 } = options;
  const { N = cost, r = blockSize, p = parallelization } = options;
  const areValid = [Math.log2(N), r, p].every((number) => Number.isInteger(number) && number > 0);
  if (!areValid || 128 * r * (N + p + 2) > maxmem) {
    const message = `Invalid scrypt params${areValid ? ': memory limit exceeded' : ''}`;
    throw coded(RangeError, 'ERR_CRYPTO_INVALID_SCRYPT_PARAMS', message);
  }
  const blocks = pbkdf2Sync(password, salt, 1, 128 * r * p, 'sha256');
  for (let start = 0; start < blocks.length; start += 128 * r)
    blocks.set(native('codecs').scryptMix(blocks.subarray(start, start + 128 * r), N), start);
  return pbkdf2Sync(password, blocks, 1, length, 'sha256');
}

function timingSafeEqual(first, second) {
  const [a, b] = [toBytes(first), toBytes(second)];
  if (a.length !== b.length)
    throw coded(RangeError, 'ERR_CRYPTO_TIMING_SAFE_EQUAL_LENGTH', 'Input buffers must have the same byte length');
  return a.reduce((differences, byte, index) => differences | (byte ^ b[index]), 0) === 0;
}

const eitherWay =
  (work) =>
  (...args) =>
    (typeof args.at(-1) === 'function' ? withCallback(work) : work)(...args);
const refuse = (name) => () => {
  throw unsupported(`crypto.${name}`, 'there are only hashes, HMAC, AES, key derivation and random values');
};

const subtle = {
  digest: async (name, data) => digest(algorithmOf(name), [toBytes(data)]).buffer,
};
for (const name of 'decrypt deriveBits deriveKey encrypt exportKey generateKey importKey sign verify'.split(' '))
  subtle[name] = async (...args) => require('internal/web/subtle')[name](...args);

Object.assign(exports, {
  Hash,
  KeyObject,
  createCipheriv: (name, key, ...rest) => require('internal/cipher').createCipheriv(name, secretOf(key), ...rest),
  createDecipheriv: (name, key, ...rest) => require('internal/cipher').createDecipheriv(name, secretOf(key), ...rest),
  createHash,
  createHmac: (name, key) => new Hash(hmacWith(algorithmOf(name), key)),
  createSecretKey: (key, encoding) => new KeyObject(toBytes(key, encoding, 'key')),
  getCiphers: () => [...require('internal/cipher').NAMES],
  getHashes: () => [...HASHES],
  getRandomValues: (array) => randomFillSync(array),
  hash: (name, data, encoding = 'hex') => createHash(name).update(data).digest(encoding),
  hkdf: withCallback(hkdfSync),
  hkdfSync,
  pbkdf2: withCallback(pbkdf2Sync),
  pbkdf2Sync,
  randomBytes: eitherWay((size) => asBuffer(system.randomBytes(expectType(size, 'number', 'size')))),
  randomFill: withCallback(randomFillSync),
  randomFillSync,
  randomInt: eitherWay(randomInt),
  randomUUID,
  scrypt: withCallback(scryptSync),
  scryptSync,
  subtle,
  timingSafeEqual,
  // The global `crypto` is the whole module, since scripts use both halves without asking for either.
  webcrypto: exports,
});

for (const name of [
  'createECDH',
  'createPrivateKey',
  'createPublicKey',
  'privateDecrypt',
  'publicEncrypt',
  'createSign',
  'createVerify',
  'generateKeyPair',
  'generateKeyPairSync',
  'sign',
  'verify',
]) {
  exports[name] = refuse(name);
}
