const { encodingOf, isEncoding, toBytes, toText } = require('internal/bytes');
const { coded, invalidType, outOfRange } = require('internal/errors');
const codecs = native('codecs');

const MAX_LENGTH = 2 ** 31 - 1;
const MAX_INSPECTED = 50;
const { subarray, fill: fillWithByte, indexOf: indexOfByte } = Uint8Array.prototype;

/** A plain function, because older code calls it without `new`. */
function Buffer(value, encodingOrOffset, length) {
  return typeof value === 'number' ? Buffer.alloc(value) : Buffer.from(value, encodingOrOffset, length);
}
Object.setPrototypeOf(Buffer, Uint8Array);
Object.setPrototypeOf(Buffer.prototype, Uint8Array.prototype);

const create = (...args) => Reflect.construct(Uint8Array, args, Buffer);
const adopt = (bytes) => Object.setPrototypeOf(bytes, Buffer.prototype);

function expectBytes(value, name) {
  if (!(value instanceof Uint8Array)) throw invalidType(name, 'an instance of Buffer or Uint8Array', value);
  return value;
}

Object.assign(Buffer, {
  from(value, encodingOrOffset, length) {
    if (typeof value === 'string') return adopt(toBytes(value, encodingOrOffset));
    if (value instanceof ArrayBuffer || value instanceof SharedArrayBuffer)
      return create(value, encodingOrOffset, length);
    if (value instanceof String) return Buffer.from(`${value}`, encodingOrOffset);
    if (typeof value === 'object' && typeof value?.length === 'number') return create(value);
    if (value?.type === 'Buffer' && Array.isArray(value.data)) return create(value.data);
    const expected = 'of type string or an instance of Buffer, ArrayBuffer, or Array or an Array-like Object';
    throw invalidType('first argument', expected, value);
  },
  of: (...bytes) => create(bytes),
  alloc(size, fill, encoding) {
    if (typeof size !== 'number') throw invalidType('size', 'of type number', size);
    if (!(size >= 0 && size <= MAX_LENGTH)) throw outOfRange('size', `>= 0 && <= ${MAX_LENGTH}`, size);
    return fill ? create(size).fill(fill, encoding) : create(size);
  },
  allocUnsafe: (size) => Buffer.alloc(size),
  allocUnsafeSlow: (size) => Buffer.alloc(size),
  isBuffer: (value) => value instanceof Buffer,
  isEncoding,
  byteLength(value, encoding) {
    const isUtf8 = typeof value === 'string' && encodingOf(encoding) === 'utf8';
    return isUtf8 ? codecs.utf8Length(value) : toBytes(value, encoding, 'string').length;
  },
  compare: (first, second) => codecs.compare(expectBytes(first, 'buf1'), expectBytes(second, 'buf2')),
  concat(list, length) {
    if (!Array.isArray(list)) throw invalidType('list', 'an instance of Array', list);
    const total = list.reduce((sum, piece, index) => sum + expectBytes(piece, `list[${index}]`).length, 0);
    const whole = create(Math.max(total, length ?? 0));
    list.reduce((offset, piece) => (whole.set(piece, offset), offset + piece.length), 0);
    return length < total ? whole.subarray(0, length) : whole;
  },
  poolSize: 8192,
});

function search(buffer, value, offset, encoding, isBackward) {
  if (typeof offset === 'string') [offset, encoding] = [undefined, offset];
  const needle = typeof value === 'number' ? Uint8Array.of(value) : toBytes(value, encoding, 'value');
  const start = Math.max(0, offset < 0 ? offset + buffer.length : (offset ?? (isBackward ? buffer.length : 0)));
  if (isBackward) return codecs.findLast(buffer.subarray(0, start + needle.length), needle) ?? -1;
  const found = codecs.find(buffer.subarray(start), needle);
  return found === undefined ? -1 : Math.min(start, buffer.length) + found;
}

function swapper(size) {
  return function () {
    if (this.length % size)
      throw coded(RangeError, 'ERR_INVALID_BUFFER_SIZE', `Buffer size must be a multiple of ${size * 8}-bits`);
    for (let start = 0; start < this.length; start += size) this.subarray(start, start + size).reverse();
    return this;
  };
}

Object.assign(Buffer.prototype, {
  toString(encoding, start, end) {
    const isWhole = start === undefined && end === undefined;
    return toText(isWhole ? this : this.subarray(Math.max(start ?? 0, 0), Math.max(end ?? this.length, 0)), encoding);
  },
  toJSON() {
    return { type: 'Buffer', data: Array.from(this) };
  },
  slice: subarray,
  equals(other) {
    return codecs.compare(this, expectBytes(other, 'otherBuffer')) === 0;
  },
  compare(target, targetStart, targetEnd, start, end) {
    return codecs.compare(this.subarray(start, end), expectBytes(target, 'target').subarray(targetStart, targetEnd));
  },
  copy(target, targetStart = 0, start = 0, end = this.length) {
    const piece = this.subarray(start, Math.min(end, start + Math.max(0, target.length - targetStart)));
    if (piece.length > 0) target.set(piece, targetStart);
    return piece.length;
  },
  write(text, ...rest) {
    const encoding = typeof rest.at(-1) === 'string' ? rest.pop() : undefined;
    const [offset = 0, length = Infinity] = rest;
    if (offset < 0 || offset > this.length) throw outOfRange('offset', `>= 0 && <= ${this.length}`, offset);
    const bytes = toBytes(text, encoding);
    let count = Math.min(bytes.length, length, this.length - offset);
    while (encodingOf(encoding) === 'utf8' && (bytes[count] & 0xc0) === 0x80) count--;
    this.set(bytes.subarray(0, count), offset);
    return count;
  },
  fill(value, ...rest) {
    const encoding = typeof rest.at(-1) === 'string' ? rest.pop() : undefined;
    const [start = 0, end = this.length] = rest;
    if (typeof value !== 'string' && !ArrayBuffer.isView(value)) return fillWithByte.call(this, value, start, end);
    const pattern = toBytes(value, encoding);
    if (pattern.length <= 1) return fillWithByte.call(this, pattern[0], start, end);
    for (let index = start; index < end; index++) this[index] = pattern[(index - start) % pattern.length];
    return this;
  },
  indexOf(value, offset, encoding) {
    if (typeof value === 'number') return indexOfByte.call(this, value & 255, offset);
    return search(this, value, offset, encoding, false);
  },
  lastIndexOf(value, offset, encoding) {
    return search(this, value, offset, encoding, true);
  },
  includes(value, offset, encoding) {
    return this.indexOf(value, offset, encoding) >= 0;
  },
  swap16: swapper(2),
  swap32: swapper(4),
  swap64: swapper(8),
  [Symbol.for('nodejs.util.inspect.custom')]() {
    const extra = this.length - MAX_INSPECTED;
    const digits = this.toString('hex', 0, MAX_INSPECTED).replace(/..(?=.)/g, '$& ');
    return `<Buffer ${digits}${extra > 0 ? ` ... ${extra} more byte${extra > 1 ? 's' : ''}` : ''}>`;
  },
});

// Undocumented, but packages call them.
for (const encoding of ['ascii', 'base64', 'base64url', 'hex', 'latin1', 'ucs2', 'utf8']) {
  Buffer.prototype[`${encoding}Slice`] = function (start, end) {
    return this.toString(encoding, start, end);
  };
  Buffer.prototype[`${encoding}Write`] = function (text, offset, length) {
    return this.write(text, offset, length, encoding);
  };
}

function viewAt(buffer, offset, size) {
  if (buffer.length < size)
    throw coded(RangeError, 'ERR_BUFFER_OUT_OF_BOUNDS', 'Attempt to access memory outside buffer bounds');
  if (!(offset >= 0 && offset <= buffer.length - size))
    throw outOfRange('offset', `>= 0 and <= ${buffer.length - size}`, offset);
  return new DataView(buffer.buffer, buffer.byteOffset + offset, size);
}

function checkFits(value, size, isSigned) {
  const span = typeof value === 'bigint' ? 1n << BigInt(size * 8) : 2 ** (size * 8);
  const [one, two] = typeof value === 'bigint' ? [1n, 2n] : [1, 2];
  const [min, max] = isSigned ? [-span / two, span / two - one] : [0, span - one];
  if (value < min || value > max) throw outOfRange('value', `>= ${min} and <= ${max}`, value);
}

function defineAccessors(name, read, write) {
  for (const spelling of [name, name.replace('UInt', 'Uint')]) {
    Buffer.prototype[`read${spelling}`] = read;
    Buffer.prototype[`write${spelling}`] = write;
  }
}

function defineFixed(name, size, order) {
  const type = { Float: 'Float32', Double: 'Float64' }[name] ?? name.replace('UInt', 'Uint');
  const [get, set] = [DataView.prototype[`get${type}`], DataView.prototype[`set${type}`]];
  const [isInteger, isSigned] = [name.includes('Int'), !name.includes('U')];
  function read(offset = 0) {
    return get.call(viewAt(this, offset, size), 0, order === 'LE');
  }
  function write(value, offset = 0) {
    if (isInteger) checkFits(value, size, isSigned);
    set.call(viewAt(this, offset, size), 0, value, order === 'LE');
    return offset + size;
  }
  defineAccessors(name + order, read, write);
}

function defineVariable(name, order) {
  const place = (index, size) => (order === 'LE' ? index : size - 1 - index);
  function read(offset, size) {
    let value = 0;
    for (let index = 0; index < size; index++)
      value += viewAt(this, offset, size).getUint8(place(index, size)) * 256 ** index;
    return name === 'Int' && value >= 256 ** size / 2 ? value - 256 ** size : value;
  }
  function write(value, offset, size) {
    checkFits(value, size, name === 'Int');
    const view = viewAt(this, offset, size);
    for (let index = 0; index < size; index++) view.setUint8(place(index, size), Math.floor(value / 256 ** index));
    return offset + size;
  }
  defineAccessors(name + order, read, write);
}

const SIZES = { Int16: 2, UInt16: 2, Int32: 4, UInt32: 4, BigInt64: 8, BigUInt64: 8, Float: 4, Double: 8 };
for (const order of ['LE', 'BE']) for (const name in SIZES) defineFixed(name, SIZES[name], order);
for (const name of ['Int', 'UInt']) {
  defineFixed(`${name}8`, 1, '');
  for (const order of ['LE', 'BE']) defineVariable(name, order);
}

/** @param {string} text */
function btoa(text) {
  if (/[^\0-\xff]/.test(text)) throw new DOMException('Invalid character', 'InvalidCharacterError');
  return toText(toBytes(`${text}`, 'latin1'), 'base64');
}

/** @param {string} text */
function atob(text) {
  const packed = `${text}`.replace(/[ \t\n\f\r]/g, '');
  const digits = packed.length % 4 === 0 ? packed.replace(/==?$/, '') : packed;
  if (/[^A-Za-z0-9+/]/.test(digits)) throw new DOMException('Invalid character', 'InvalidCharacterError');
  if (digits.length % 4 === 1)
    throw new DOMException('The string to be decoded is not correctly encoded.', 'InvalidCharacterError');
  return toText(toBytes(digits, 'base64'), 'latin1');
}

module.exports = {
  Buffer,
  SlowBuffer: function SlowBuffer(size) {
    return Buffer.alloc(size);
  },
  atob,
  btoa,
  isUtf8: (data) => codecs.isUtf8(toBytes(data)),
  isAscii: (data) => toBytes(data).every((byte) => byte < 128),
  kMaxLength: MAX_LENGTH,
  constants: { MAX_LENGTH, MAX_STRING_LENGTH: 2 ** 30 - 1 },
  get Blob() {
    return require('internal/web/blob').Blob;
  },
  get File() {
    return require('internal/web/blob').File;
  },
};
