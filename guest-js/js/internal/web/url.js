// `URL` and `URLSearchParams`.

const { unescape } = require('querystring');
const { parseUrl, changeUrl } = native('standards');

const INSPECT = Symbol.for('nodejs.util.inspect.custom');
/** In the order that the native functions give them. */
const PARTS = [
  'href',
  'origin',
  'protocol',
  'username',
  'password',
  'host',
  'hostname',
  'port',
  'pathname',
  'search',
  'hash',
];

const escape = (text) =>
  encodeURIComponent(text.toWellFormed()).replace(/%20|[!'()~]/g, (found) =>
    found === '%20' ? '+' : `%${found.charCodeAt(0).toString(16).toUpperCase()}`,
  );

function parseQuery(query) {
  const split = (pair) => /^([^=]*)=?(.*)$/s.exec(pair.replaceAll('+', ' ')).slice(1).map(unescape);
  return query.replace(/^\?/, '').split('&').filter(Boolean).map(split);
}

/** Ties parameters to their URL: gives a function that reloads them from a query. */
let link;

/** An iterator that shows what it has left. */
function iterate(items) {
  const iterator = items.values();
  function show(depth, options, inspect) {
    const entries = require('internal/inspect/shapes')
      .peek(iterator)
      .map((item) => inspect(item, options));
    const isLong = entries.join(', ').length + 4 > options.breakLength;
    return `URLSearchParams Iterator {${isLong ? '\n  ' : ' '}${entries.join(isLong ? ',\n  ' : ', ')} }`;
  }
  return Object.defineProperty(iterator, INSPECT, { value: show });
}

class URLSearchParams {
  #pairs;
  #onChange;

  static {
    link = (params, onChange) => ((params.#onChange = onChange), (query) => (params.#pairs = parseQuery(query)));
  }

  /** @param {string | object | Iterable<[string, string]>} [source] */
  constructor(source) {
    if (typeof source !== 'object' || source === null) this.#pairs = parseQuery(`${source ?? ''}`);
    else
      this.#pairs = Array.from(source[Symbol.iterator] ? source : Object.entries(source), ([key, value]) => [
        `${key}`,
        `${value}`,
      ]);
  }

  #update(pairs) {
    this.#pairs = pairs;
    this.#onChange?.();
  }

  static #matcher(key, value) {
    return (pair) => pair[0] === `${key}` && (value === undefined || pair[1] === `${value}`);
  }

  get size() {
    return this.#pairs.length;
  }

  append(key, value) {
    this.#pairs.push([`${key}`, `${value}`]);
    this.#onChange?.();
  }

  delete(key, value) {
    const matches = URLSearchParams.#matcher(key, value);
    this.#update(this.#pairs.filter((pair) => !matches(pair)));
  }

  get(key) {
    return this.#pairs.find(URLSearchParams.#matcher(key))?.[1] ?? null;
  }

  getAll(key) {
    return this.#pairs.filter(URLSearchParams.#matcher(key)).map((pair) => pair[1]);
  }

  has(key, value) {
    return this.#pairs.some(URLSearchParams.#matcher(key, value));
  }

  set(key, value) {
    const first = this.#pairs.find(URLSearchParams.#matcher(key));
    if (!first) return this.append(key, value);
    first[1] = `${value}`;
    this.#update(this.#pairs.filter((pair) => pair === first || pair[0] !== first[0]));
  }

  sort() {
    this.#update(this.#pairs.sort(([a], [b]) => (a < b ? -1 : a > b ? 1 : 0)));
  }

  forEach(visit, receiver) {
    for (const [key, value] of this.#pairs) visit.call(receiver, value, key, this);
  }

  entries() {
    return iterate(this.#pairs.map((pair) => [...pair]));
  }

  keys() {
    return iterate(this.#pairs.map((pair) => pair[0]));
  }

  values() {
    return iterate(this.#pairs.map((pair) => pair[1]));
  }

  [Symbol.iterator]() {
    return this.entries();
  }

  toString() {
    return this.#pairs.map((pair) => pair.map(escape).join('=')).join('&');
  }

  [INSPECT](depth, options, inspect) {
    const entries = this.#pairs.map((pair) => pair.map((text) => inspect(text, options)).join(' => '));
    if (entries.join(', ').length + 2 > options.breakLength) return `URLSearchParams {\n  ${entries.join(',\n  ')} }`;
    return entries.length > 0 ? `URLSearchParams { ${entries.join(', ')} }` : 'URLSearchParams {}';
  }
}

const parse = (input, base) => parseUrl(`${input}`, base === undefined ? base : `${base}`.toWellFormed());

function parseOrThrow(input, base) {
  const parts = parse(input, base);
  if (parts) return parts;
  throw Object.assign(
    new TypeError('Invalid URL'),
    { code: 'ERR_INVALID_URL', input: `${input}` },
    base && { base: `${base}` },
  );
}

class URL {
  #parts;
  #params;
  #reloadParams;

  static {
    PARTS.forEach((name, index) =>
      Object.defineProperty(URL.prototype, name, {
        enumerable: true,
        get() {
          return this.#parts[index];
        },
        set(value) {
          if (name !== 'origin')
            this.#parts = name === 'href' ? parseOrThrow(value) : changeUrl(this.href, name, `${value}`);
          this.#reloadParams?.(this.search);
        },
      }),
    );
  }

  static canParse(input, base) {
    return parse(input, base) !== undefined;
  }

  static parse(input, base) {
    return URL.canParse(input, base) ? new URL(input, base) : null;
  }

  /** @param {string | URL} input @param {string | URL} [base] */
  constructor(input, base) {
    this.#parts = parseOrThrow(input, base);
  }

  get searchParams() {
    if (!this.#params) {
      this.#params = new URLSearchParams(this.search);
      this.#reloadParams = link(this.#params, () => (this.#parts = changeUrl(this.href, 'search', `${this.#params}`)));
    }
    return this.#params;
  }

  toString() {
    return this.href;
  }

  toJSON() {
    return this.href;
  }

  [INSPECT](depth, options, inspect) {
    if (depth < 0) return '[URL]';
    const shown = Object.fromEntries(PARTS.toSpliced(-1, 0, 'searchParams').map((name) => [name, this[name]]));
    return `URL ${inspect(shown, options)}`;
  }
}

for (const Kind of [URL, URLSearchParams])
  Object.defineProperty(Kind.prototype, Symbol.toStringTag, { value: Kind.name });

module.exports = { URL, URLSearchParams };
