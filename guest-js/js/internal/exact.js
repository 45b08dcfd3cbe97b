// Numbers from tools that have more digits than a JavaScript number keeps.

const { parse, rawJSON } = JSON;

/** Computes as the nearest number, and prints all its digits. */
class LongDecimal extends Number {
  #digits;

  constructor(digits) {
    super(digits);
    this.#digits = digits;
  }

  toString(radix = 10) {
    return radix === 10 ? this.#digits : super.toString(radix);
  }

  toJSON() {
    return rawJSON(this.#digits);
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return this.#digits;
  }
}

function toJSON() {
  return rawJSON(`${this}`);
}

function exactly(digits) {
  if (/[.e]/i.test(digits)) return new LongDecimal(digits);
  // The script did not ask for a BigInt, so it must still be able to print and save the result.
  if (!BigInt.prototype.toJSON)
    Object.defineProperty(BigInt.prototype, 'toJSON', { value: toJSON, writable: true, configurable: true });
  return BigInt(digits);
}

/** @param {(digits: string, value: number) => boolean} isLong */
const parseKeeping = (json, isLong) =>
  parse(json, (_, value, { source }) => (typeof value === 'number' && isLong(source, value) ? exactly(source) : value));

/** @param {string} json @param {string[]} numbers those in it that are too long */
exports.parseResult = (json, numbers) => {
  const long = new Set(numbers);
  return parseKeeping(json, (digits) => long.has(digits));
};

exports.exactly = exactly;

exports.stringify = (value) => JSON.stringify(value, (_, it) => (typeof it === 'bigint' ? rawJSON(`${it}`) : it));
