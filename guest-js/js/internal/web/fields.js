// `Headers` and `FormData`, which are both lists of named values.

const PAIRS = Symbol('pairs');
const INSPECT = Symbol.for('nodejs.util.inspect.custom');

class Fields {
  constructor() {
    Object.defineProperty(this, PAIRS, { value: [], writable: true });
  }

  has(name) {
    return this.get(name) !== null;
  }

  set(name, ...value) {
    this.delete(name);
    this.append(name, ...value);
  }

  keys() {
    return this.entries().map(([name]) => name);
  }

  values() {
    return this.entries().map(([, value]) => value);
  }

  forEach(visit, receiver) {
    for (const [name, value] of this) visit.call(receiver, value, name, this);
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  [INSPECT](depth, options, inspect) {
    return `${this.constructor.name} ${inspect(Object.fromEntries(this), options)}`;
  }
}

const valuesOf = (fields, name) => fields[PAIRS].filter((pair) => pair[0] === name).map((pair) => pair[1]);

function headerName(name) {
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw new TypeError(`Headers.append: "${name}" is an invalid header name.`);
  return `${name}`.toLowerCase();
}

class Headers extends Fields {
  /** @param {object | Iterable<[string, string]>} [source] */
  constructor(source = []) {
    super();
    for (const [name, value] of source[Symbol.iterator] ? source : Object.entries(source)) this.append(name, value);
  }

  append(name, value) {
    const text = `${value}`.trim();
    if (/[\0\r\n]/.test(text)) throw new TypeError(`Headers.append: "${text}" is an invalid header value.`);
    this[PAIRS].push([headerName(name), text, `${name}`]);
  }

  /** Names are shown as they were first written. */
  [INSPECT](depth, options, inspect) {
    const firsts = this[PAIRS].filter(([name], index, all) => all.findIndex((pair) => pair[0] === name) === index);
    const shown = Object.fromEntries(firsts.map(([name, , written]) => [written, this.get(name)]));
    return `Headers ${inspect(shown, options)}`;
  }

  delete(name) {
    this[PAIRS] = this[PAIRS].filter((pair) => pair[0] !== headerName(name));
  }

  get(name) {
    const values = valuesOf(this, headerName(name));
    return values.length > 0 ? values.join(', ') : null;
  }

  getSetCookie() {
    return valuesOf(this, 'set-cookie');
  }

  entries() {
    const pairsOf = (name) =>
      (name === 'set-cookie' ? this.getSetCookie() : [this.get(name)]).map((value) => [name, value]);
    return [...new Set(this[PAIRS].map(([name]) => name))].sort().flatMap(pairsOf).values();
  }
}

class FormData extends Fields {
  append(name, value, filename) {
    const { Blob, File } = require('internal/web/blob');
    this[PAIRS].push([
      `${name}`,
      value instanceof Blob ? new File([value], filename ?? value.name ?? 'blob', value) : `${value}`,
    ]);
  }

  delete(name) {
    this[PAIRS] = this[PAIRS].filter((pair) => pair[0] !== name);
  }

  get(name) {
    return valuesOf(this, name)[0] ?? null;
  }

  getAll(name) {
    return valuesOf(this, name);
  }

  entries() {
    return this[PAIRS].map((pair) => [...pair]).values();
  }
}

module.exports = { FormData, Headers };
