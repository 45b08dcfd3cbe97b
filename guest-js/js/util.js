const { expectType } = require('internal/errors');
const { formatValues, inspect } = require('internal/inspect/index');
const { COLORS, stripControls } = require('internal/inspect/text');

const CUSTOM = Symbol.for('nodejs.util.promisify.custom');

/** @param {Function} original takes a callback last */
function promisify(original) {
  if (expectType(original, 'function', 'original')[CUSTOM]) return original[CUSTOM];
  function promisified(...args) {
    return new Promise((resolve, reject) =>
      original.call(this, ...args, (error, value) => (error ? reject(error) : resolve(value))),
    );
  }
  Object.defineProperty(promisified, CUSTOM, { value: promisified, configurable: true });
  const { name, length } = Object.getOwnPropertyDescriptors(original);
  return Object.defineProperties(promisified, { ...(name && { name }), ...(length && { length }) });
}
promisify.custom = CUSTOM;

/** @param {Function} original gives a promise */
const callbackify = (original) =>
  function (...args) {
    const [callback, { addTick }] = [args.pop(), native('schedule')];
    original.apply(this, args).then(
      (value) => addTick(() => callback(null, value)),
      (error) => addTick(() => callback(error)),
    );
  };

function deprecate(original, message, code) {
  let hasWarned = false;
  return function (...args) {
    if (!hasWarned) require('process').emitWarning(message, 'DeprecationWarning', code);
    hasWarned = true;
    return new.target ? new original(...args) : original.apply(this, args);
  };
}

function inherits(Child, Parent) {
  Object.defineProperty(Child, 'super_', { value: Parent, writable: true, configurable: true });
  Object.setPrototypeOf(Child.prototype, Parent.prototype);
}

function debuglog(section) {
  const { env, pid } = require('process');
  const enabled = (env.NODE_DEBUG ?? '').toLowerCase().split(',').includes(section.toLowerCase());
  const log = (...values) =>
    void (enabled && console.error(`${section.toUpperCase()} ${pid}: ${formatValues(undefined, values)}`));
  return Object.assign(log, { enabled });
}

/** Nothing is a terminal, so text is only styled when the check is turned off. */
function styleText(styles, text, { validateStream = true } = {}) {
  const apply = (inner, style) => `\x1b[${COLORS[style][0]}m${inner}\x1b[${COLORS[style][1]}m`;
  return validateStream && !require('process').env.FORCE_COLOR ? text : [styles].flat().reduceRight(apply, text);
}

/** @param {string} text the content of a `.env` file */
function parseEnv(text) {
  const entry = /^[ \t]*(?:export +)?([^\s#=]+)[ \t]*=[ \t]*(?:(["'`])([^]*?)\2|([^#\r\n]*))/gm;
  const toPair = ([, name, quote, quoted, bare]) => [
    name,
    quote === '"' ? quoted.replaceAll('\\n', '\n') : (quoted ?? bare.trim()),
  ];
  const found = Object.fromEntries([...expectType(text, 'string', 'content').matchAll(entry)].map(toPair));
  return Object.fromEntries(Object.entries(found).sort(([a], [b]) => (a < b ? -1 : 1)));
}

module.exports = {
  aborted: async (signal) => void (signal.aborted || (await require('events').once(signal, 'abort'))),
  callbackify,
  debug: debuglog,
  debuglog,
  deprecate,
  format: (...values) => formatValues(undefined, values),
  formatWithOptions: (options, ...values) => formatValues(options, values),
  getSystemErrorName: (number) => require('internal/errors').ERROR_NAMES[-number] ?? `Unknown system error ${number}`,
  inherits,
  inspect,
  _extend: (target, source) => Object.assign(target, typeof source === 'object' ? source : {}),
  isArray: Array.isArray,
  isBuffer: (value) => require('buffer').Buffer.isBuffer(value),
  isDate: (value) => require('util/types').isDate(value),
  isError: (value) => value instanceof Error,
  isNull: (value) => value === null,
  isNullOrUndefined: (value) => value === null || value === undefined,
  isObject: (value) => typeof value === 'object' && value !== null,
  isPrimitive: (value) => Object(value) !== value,
  isRegExp: (value) => require('util/types').isRegExp(value),
  ...Object.fromEntries(
    ['Boolean', 'Function', 'Number', 'String', 'Symbol', 'Undefined'].map((type) => [
      `is${type}`,
      (value) => typeof value === type.toLowerCase(),
    ]),
  ),
  isDeepStrictEqual: (a, b) => require('internal/equality').isDeepStrictEqual(a, b),
  parseArgs: (config) => require('internal/parse_args').parseArgs(config),
  parseEnv,
  promisify,
  stripVTControlCharacters: stripControls,
  styleText,
  toUSVString: (text) => `${text}`.toWellFormed(),
  get MIMEParams() {
    return require('internal/mime').MIMEParams;
  },
  get MIMEType() {
    return require('internal/mime').MIMEType;
  },
  get types() {
    return require('util/types');
  },
  get TextDecoder() {
    return require('internal/web/text').TextDecoder;
  },
  get TextEncoder() {
    return require('internal/web/text').TextEncoder;
  },
};
