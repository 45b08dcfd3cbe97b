// `util.inspect` and `util.format`.

const { arrange } = require('internal/inspect/layout');
const { constructorName, more, shapeOf } = require('internal/inspect/shapes');
const { COLORS, STYLES, paint, quote, width } = require('internal/inspect/text');

const { proxyTarget } = native('engine');

const CUSTOM = Symbol.for('nodejs.util.inspect.custom');
const MIN_WRAPPED_STRING = 16;
const { propertyIsEnumerable } = Object.prototype;

const defaultOptions = {
  showHidden: false,
  depth: 2,
  colors: false,
  customInspect: true,
  showProxy: false,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  getters: false,
  numericSeparator: false,
};

const unstyled = (text) => text;
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

class Printer {
  indent = 0;
  level = 0;
  /** The level of the object that was opened last. */
  lastLevel = 0;
  ancestors = [];
  /** The numbers of objects that contain themselves. */
  cycles = new Map();

  constructor(options) {
    this.options = options;
    for (const limit of ['depth', 'maxArrayLength', 'maxStringLength']) options[limit] ??= Infinity;
    this.style = options.colors ? paint : unstyled;
  }

  value(given) {
    if (!isObject(given)) return this.primitive(given);
    // Showing a proxy sets off none of its traps.
    const value = proxyTarget(given) ?? given;
    const custom = this.options.customInspect && value[CUSTOM];
    if (typeof custom === 'function' && custom !== inspect && value.constructor?.prototype !== value) {
      const depth = this.options.depth - this.level;
      const shown = custom.call(given, depth, { ...this.options, depth, stylize: this.style }, inspect);
      if (typeof shown === 'string') return shown.replaceAll('\n', `\n${' '.repeat(this.indent)}`);
      if (shown !== given) return this.value(shown);
    }
    if (!this.ancestors.includes(value)) return this.object(value);
    if (!this.cycles.has(value)) this.cycles.set(value, this.cycles.size + 1);
    return this.style(`[Circular *${this.cycles.get(value)}]`, 'special');
  }

  nested(value) {
    this.indent += 2;
    const shown = this.value(value);
    this.indent -= 2;
    return shown;
  }

  primitive(value, style = this.style) {
    const type = value === null ? 'null' : typeof value;
    if (type === 'string') return this.string(value, style);
    let text = Object.is(value, -0) ? '-0' : String(value);
    if (this.options.numericSeparator && /^-?\d/.test(text))
      text = text.replace(/(?<!\.\d*)\B(?=(\d{3})+(\.|$))/g, '_');
    return style(type === 'bigint' ? `${text}n` : text, type);
  }

  string(text, style) {
    const { maxStringLength, breakLength, compact } = this.options;
    const rest = text.length > maxStringLength ? more(text.length - maxStringLength, 'character') : '';
    if (rest) text = text.slice(0, maxStringLength);
    const wraps = compact !== true && text.length > MIN_WRAPPED_STRING && text.length > breakLength - this.indent - 4;
    if (!wraps) return style(quote(text), 'string') + rest;
    const lines = text.match(/[^\n]*\n|[^\n]+/g).map((line) => style(quote(line), 'string'));
    return lines.join(` +\n${' '.repeat(this.indent + 2)}`) + rest;
  }

  keysOf(value, { hasIndices, skipsKeys, hidden, extraKeys }) {
    if (skipsKeys) return [];
    let keys = this.options.showHidden ? Reflect.ownKeys(value) : Object.keys(value);
    if (hasIndices) keys = keys.slice(keys.findLastIndex((key) => /^\d+$/.test(key.toString())) + 1);
    if (this.options.showHidden) return keys;
    for (const key of Object.getOwnPropertySymbols(value)) if (propertyIsEnumerable.call(value, key)) keys.push(key);
    return hidden ? [...new Set([...keys.filter((key) => !hidden.includes(key)), ...extraKeys])] : keys;
  }

  object(value) {
    const shape = shapeOf(value, this);
    const keys = this.keysOf(value, shape);
    if (keys.length === 0 && !shape.entries) return shape.base || shape.open + shape.close;
    if (this.level > this.options.depth) return this.style(shape.collapsed, 'special');
    this.ancestors.push(value);
    this.lastLevel = ++this.level;
    const entries = shape.entries ? shape.entries() : [];
    for (const key of keys) entries.push(this.property(value, key));
    const height = this.lastLevel - this.level--;
    this.ancestors.pop();
    const { sorted } = this.options;
    if (sorted && !shape.list) entries.sort(sorted === true ? undefined : sorted);
    if (this.cycles.has(value)) {
      shape.base = `${this.style(`<ref *${this.cycles.get(value)}>`, 'special')} ${shape.base}`.trimEnd();
    }
    return arrange(entries, shape, height, this);
  }

  key(holder, key) {
    if (typeof key === 'symbol') return `[${this.style(key.toString(), 'symbol')}]`;
    if (key === '__proto__') return "['__proto__']";
    if (!propertyIsEnumerable.call(holder, key)) return `[${key}]`;
    return /^[a-zA-Z_][a-zA-Z_0-9]*$/.test(key) ? key : this.style(quote(key), 'string');
  }

  /** With `compact: true`, a long value starts on the line after its key, one column further in. */
  property(holder, key) {
    if (this.options.compact !== true) return `${this.key(holder, key)}: ${this.propertyValue(holder, key)}`;
    this.indent++;
    const shown = this.propertyValue(holder, key);
    this.indent--;
    const gap = width(shown) > this.options.breakLength ? `\n${' '.repeat(this.indent + 3)}` : ' ';
    return `${this.key(holder, key)}:${gap}${shown}`;
  }

  propertyValue(holder, key) {
    const { value, get, set } = Object.getOwnPropertyDescriptor(holder, key) ?? {};
    if (!get && !set) return this.nested(value);
    const label = get && set ? 'Getter/Setter' : get ? 'Getter' : 'Setter';
    if (!get || !this.options.getters) return this.style(`[${label}]`, 'special');
    const got = get.call(holder);
    return isObject(got) ? `[${label}] ${this.nested(got)}` : `[${label}: ${this.nested(got)}]`;
  }
}

/** @param {unknown} value @param {object | boolean} [options] @param {number} [depth] @param {boolean} [colors] */
function inspect(value, options, depth = defaultOptions.depth, colors = defaultOptions.colors) {
  const given = typeof options === 'boolean' ? { showHidden: options } : options;
  return new Printer({ ...defaultOptions, depth, colors, ...given }).value(value);
}
Object.assign(inspect, { custom: CUSTOM, defaultOptions, colors: COLORS, styles: STYLES });

function hasOwnToString(value) {
  if (typeof value[Symbol.toPrimitive] === 'function' && !(value instanceof Date)) return true;
  let holder = value;
  while (holder !== null && !Object.hasOwn(holder, 'toString')) holder = Object.getPrototypeOf(holder);
  const isBuiltIn = holder !== value && holder?.constructor === globalThis[holder?.constructor?.name];
  return holder !== null && !isBuiltIn;
}

const numeric = (convert) => (value) =>
  inspect(
    typeof value === 'symbol' ? NaN : typeof value === 'bigint' && convert !== parseFloat ? value : convert(value),
  );

const CONVERSIONS = {
  s(value, options) {
    if (typeof value === 'number' || typeof value === 'bigint') return inspect(value);
    if (typeof value !== 'object' || value === null || hasOwnToString(value)) return String(value);
    return inspect(value, { ...options, depth: 0, colors: false, compact: 3 });
  },
  d: numeric(Number),
  i: numeric(parseInt),
  f: numeric(parseFloat),
  j(value) {
    try {
      return `${JSON.stringify(value)}`;
    } catch (error) {
      if (/circular/.test(error.message)) return '[Circular]';
      throw error;
    }
  },
  o: (value, options) => inspect(value, { ...options, showHidden: true, depth: 4 }),
  O: inspect,
  c: () => '',
};

/** @param {object | undefined} options @param {unknown[]} values */
function formatValues(options, values) {
  const show = (value) => (typeof value === 'string' ? value : inspect(value, options));
  if (values.length < 2 || typeof values[0] !== 'string') return values.map(show).join(' ');
  let next = 1;
  const start = values[0].replace(/%([sdifjoOc%])/g, (whole, letter) => {
    if (letter === '%') return letter;
    return next < values.length ? CONVERSIONS[letter](values[next++], options) : whole;
  });
  return [start, ...values.slice(next).map(show)].join(' ');
}

module.exports = { inspect, formatValues, constructorName };
