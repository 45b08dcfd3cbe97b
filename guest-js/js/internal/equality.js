// Deep equality, strict and loose.

const { className } = native('engine');
const { propertyIsEnumerable } = Object.prototype;

const isObject = (value) => typeof value === 'object' && value !== null;
const kindOf = (value) => (Array.isArray(value) ? 'Array' : className(value));

class Comparison {
  /** The pairs being compared, which count as equal if they are met again. */
  open = new Map();

  constructor(isStrict) {
    this.isStrict = isStrict;
  }

  equal(a, b) {
    if (Object.is(a, b)) return true;
    if (!isObject(a) || !isObject(b)) return !this.isStrict && !isObject(a) && !isObject(b) && a == b;
    if (!this.equalPrototypes(a, b)) return false;
    if (this.open.get(a) === b) return true;
    this.open.set(a, b);
    const isEqual = kindOf(a) === kindOf(b) && this.equalInside(a, b) && this.equalProperties(a, b);
    this.open.delete(a);
    return isEqual;
  }

  equalPrototypes(a, b) {
    return !this.isStrict || Object.getPrototypeOf(a) === Object.getPrototypeOf(b);
  }

  /** Compares what an object holds other than in its properties. */
  equalInside(a, b) {
    switch (kindOf(a)) {
      case 'Array':
        return a.length === b.length;
      case 'Date':
      case 'Number':
      case 'String':
      case 'Boolean':
      case 'BigInt':
        return Object.is(a.valueOf(), b.valueOf());
      case 'RegExp':
        return `${a}` === `${b}`;
      case 'Error':
        return a.name === b.name && a.message === b.message;
      case 'ArrayBuffer':
        return this.equal(new Uint8Array(a), new Uint8Array(b));
      case 'Set':
        return this.equalMembers(a, b, (item) => item);
      case 'Map':
        return this.equalMembers(a, b, (key, map) => [key, map.get(key)]);
      default:
        return a[Symbol.toStringTag] !== 'URL' || a.href === b.href;
    }
  }

  equalMembers(a, b, memberAt) {
    const same = (mine, theirs) => this.equal(memberAt(mine, a), memberAt(theirs, b));
    const unmatched = new Set(b.keys());
    return (
      a.size === b.size &&
      a.keys().every((key) => {
        if (unmatched.has(key) && same(key, key)) return unmatched.delete(key);
        return unmatched.values().some((other) => same(key, other) && unmatched.delete(other));
      })
    );
  }

  equalProperties(a, b) {
    const keysOf = (object) =>
      this.isStrict
        ? Reflect.ownKeys(object).filter((key) => propertyIsEnumerable.call(object, key))
        : Object.keys(object);
    const keys = keysOf(a);
    return (
      keys.length === keysOf(b).length &&
      keys.every((key) => propertyIsEnumerable.call(b, key) && this.equal(a[key], b[key]))
    );
  }
}

/** Whether `a` has all that `b` has. The items of an array must come in the same order. */
class PartialComparison extends Comparison {
  equalInside(a, b) {
    if (kindOf(a) === 'Error') return a.name === b.name && (b.message === '' || a.message === b.message);
    if (!Array.isArray(a) && !ArrayBuffer.isView(a)) return super.equalInside(a, b);
    let matched = 0;
    for (let at = 0; at < a.length && matched < b.length; at++) matched += Number(this.equal(a[at], b[matched]));
    return matched === b.length;
  }

  equalMembers(a, b, memberAt) {
    const unmatched = new Set(a.keys());
    const fits = (mine, theirs) => this.equal(memberAt(mine, a), memberAt(theirs, b)) && unmatched.delete(mine);
    return b
      .keys()
      .every((key) => (unmatched.has(key) && fits(key, key)) || unmatched.values().some((mine) => fits(mine, key)));
  }

  equalProperties(a, b) {
    const isItem = (key) => (Array.isArray(b) || ArrayBuffer.isView(b)) && typeof key === 'string' && /^\d+$/.test(key);
    const keys = Reflect.ownKeys(b).filter((key) => propertyIsEnumerable.call(b, key) && !isItem(key));
    return keys.every((key) => key in a && this.equal(a[key], b[key]));
  }

  equalPrototypes() {
    return true;
  }
}

exports.isPartiallyEqual = (a, b) => new PartialComparison(true).equal(a, b);
exports.isDeepStrictEqual = (a, b) => new Comparison(true).equal(a, b);
exports.isDeepEqual = (a, b) => new Comparison(false).equal(a, b);
