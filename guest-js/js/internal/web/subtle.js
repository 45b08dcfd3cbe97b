// The part of `crypto.subtle` that has secret keys.

const { toBytes } = require('internal/bytes');
const { unsupported } = require('internal/errors');
const { Buffer } = require('buffer');
const crypto = require('crypto');

const KINDS = ['AES-CBC', 'AES-CTR', 'AES-GCM', 'HKDF', 'HMAC', 'PBKDF2'];
const secrets = new WeakMap();

class CryptoKey {}

const toArrayBuffer = (bytes) => new Uint8Array(bytes).buffer;
const nameOf = (algorithm) => `${algorithm?.name ?? algorithm}`.toUpperCase();

function kindOf(algorithm) {
  if (KINDS.includes(nameOf(algorithm))) return nameOf(algorithm);
  throw unsupported(`The algorithm ${nameOf(algorithm)}`, `there are ${KINDS.join(', ')}`);
}

function expectRaw(format) {
  if (format !== 'raw') throw unsupported(`The key format ${format}`, "use 'raw'");
}

function secretOf(key, algorithm, usage) {
  if (key.algorithm.name === kindOf(algorithm) && key.usages.includes(usage)) return secrets.get(key);
  throw new DOMException('The requested operation is not valid for the provided key', 'InvalidAccessError');
}

function makeKey(data, given, extractable, usages) {
  const [name, secret] = [kindOf(given), new Uint8Array(toBytes(data))];
  const algorithm = { name };
  if (name === 'HMAC') algorithm.hash = { name: nameOf(given.hash) };
  if (name === 'HMAC' || name.startsWith('AES')) algorithm.length = secret.length * 8;
  if (name.startsWith('AES') && ![16, 24, 32].includes(secret.length))
    throw new DOMException('Invalid key length', 'DataError');
  const key = Object.assign(new CryptoKey(), { type: 'secret', extractable, algorithm, usages: [...usages] });
  secrets.set(key, secret);
  return key;
}

/** An HMAC key is as long as its hash's block, unless it is told. */
const bitsOf = ({ length, hash }) => length ?? (hash ? (/384|512/.test(nameOf(hash)) ? 1024 : 512) : 0);

function derive(algorithm, key, bits, usage) {
  const [secret, { salt, iterations, info, hash }] = [secretOf(key, algorithm, usage), algorithm];
  if (bits % 8 !== 0) throw new DOMException('length must be a multiple of 8', 'OperationError');
  if (kindOf(algorithm) === 'HKDF') return crypto.hkdfSync(hash, secret, salt, info, bits / 8);
  return toArrayBuffer(crypto.pbkdf2Sync(secret, salt, iterations, bits / 8, hash));
}

function crypt(usage, algorithm, key, data) {
  const [secret, mode] = [secretOf(key, algorithm, usage), kindOf(algorithm).slice(4).toLowerCase()];
  const { iv, counter, length, additionalData, tagLength = 128 } = algorithm;
  let input = toBytes(data);
  if (mode === 'ctr') {
    const first = BigInt.asUintN(length, BigInt(`0x${Buffer.from(toBytes(counter)).toString('hex')}`));
    if (length < 128 && first + BigInt(Math.ceil(input.length / 16)) > 1n << BigInt(length))
      throw unsupported('A counter that wraps', 'give it a greater length');
  }
  try {
    const create = usage === 'encrypt' ? crypto.createCipheriv : crypto.createDecipheriv;
    const cipher = create(`aes-${secret.length * 8}-${mode}`, secret, iv ?? counter, { authTagLength: tagLength / 8 });
    if (mode === 'gcm' && additionalData) cipher.setAAD(additionalData);
    if (mode === 'gcm' && usage === 'decrypt') {
      cipher.setAuthTag(input.subarray(-tagLength / 8));
      input = input.subarray(0, -tagLength / 8);
    }
    const parts = [cipher.update(input), cipher.final()];
    if (mode === 'gcm' && usage === 'encrypt') parts.push(cipher.getAuthTag());
    return toArrayBuffer(Buffer.concat(parts));
  } catch {
    throw new DOMException('The operation failed for an operation-specific reason', 'OperationError');
  }
}

const hmac = (usage, algorithm, key, data) =>
  crypto
    .createHmac(key.algorithm.hash, secretOf(key, algorithm, usage))
    .update(toBytes(data))
    .digest();

module.exports = {
  decrypt: (...args) => crypt('decrypt', ...args),
  deriveBits: (algorithm, key, bits) => derive(algorithm, key, bits, 'deriveBits'),
  deriveKey: (algorithm, key, kind, ...rest) =>
    makeKey(derive(algorithm, key, bitsOf(kind), 'deriveKey'), kind, ...rest),
  encrypt: (...args) => crypt('encrypt', ...args),
  exportKey(format, key) {
    expectRaw(format);
    if (!key.extractable) throw new DOMException('key is not extractable', 'InvalidAccessException');
    return toArrayBuffer(secrets.get(key));
  },
  generateKey: (kind, ...rest) => makeKey(crypto.randomBytes(bitsOf(kind) >> 3), kind, ...rest),
  importKey: (format, ...rest) => (expectRaw(format), makeKey(...rest)),
  sign: (...args) => toArrayBuffer(hmac('sign', ...args)),
  verify: (algorithm, key, signature, data) => hmac('verify', algorithm, key, data).equals(toBytes(signature)),
};
