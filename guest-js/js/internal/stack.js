// Gives errors V8's stack traces, and its wording for the commonest mistakes.

const { captureStack } = require('internal/bootstrap');

const NO_FRAMES = '\n    at <anonymous>';

const REWORDINGS = [
  [/^cannot read property 'Symbol.iterator' of (null|undefined)$/, '$1 is not iterable'],
  [/^cannot read property '(.*)' of (null|undefined)$/s, "Cannot read properties of $2 (reading '$1')"],
  [/^cannot read property of (null|undefined)$/, 'Cannot read properties of $1'],
  [/^cannot set property '(.*)' of (null|undefined)$/s, "Cannot set properties of $2 (setting '$1')"],
  [/^(\S+) is not initialized$/, "Cannot access '$1' before initialization"],
  [/^circular reference$/, 'Converting circular structure to JSON'],
  [/^BigInt are forbidden in JSON.stringify$/, 'Do not know how to serialize a BigInt'],
  [/^cannot convert (BigInt to number|to BigInt)$/i, 'Cannot mix BigInt and other types, use explicit conversions'],
  [/^cannot convert to object$/i, 'Cannot convert undefined or null to object'],
  [/^cannot convert symbol to (string|number)$/, 'Cannot convert a Symbol value to a $1'],
  [/^invalid array length$/, 'Invalid array length'],
  [/^Date value is NaN$/, 'Invalid time value'],
  [/^invalid repeat count$/, 'Invalid count value'],
  [/^toPrimitive$/, 'Cannot convert object to primitive value'],
  [/^invalid number of digits$/, 'toFixed() digits argument must be between 0 and 100'],
  [/^'(.*)' is read-only$/, "Cannot assign to read only property '$1' of object"],
  [
    /^too many arguments in function call.*/,
    'A call takes at most 65535 arguments here; use a loop or reduce() in place of the spread',
  ],
  [/^object is not extensible$/, 'Cannot add property, object is not extensible'],
  [/^empty array$/, 'Reduce of empty array with no initial value'],
  [/^(BigInt )?division by zero$/, 'Division by zero'],
  [/^(malformed UTF-8|expecting hex digit|expecting %)$/, 'URI malformed'],
  [/^string too long$|^invalid string length$/, 'Invalid string length'],
];

/** The frames of an error, whose first line is made when the stack is first read, as in V8. */
class Trace {
  constructor(frames) {
    this.frames = frames;
  }

  render(error) {
    return (this.text ??= Error.prototype.toString.call(error) + this.frames);
  }
}

const render = (error, stack) => (stack instanceof Trace ? stack.render(error) : stack);

function defineStack(target, read) {
  Object.defineProperty(target, 'stack', {
    configurable: true,
    get: read,
    set(value) {
      Object.defineProperty(this, 'stack', { value, writable: true, configurable: true, enumerable: false });
    },
  });
}

const { get: readStored } = Object.getOwnPropertyDescriptor(Error.prototype, 'stack');
/** The engine stores nothing for an error that has its own `stack`. */
const traces = new WeakMap();
const traceOf = (error) => traces.get(error) ?? readStored.call(error);
defineStack(Error.prototype, function () {
  return render(this, traceOf(this));
});

const STACK_PROPERTY = Object.getOwnPropertyDescriptor(Error.prototype, 'stack');

/** In V8 `stack` is an error's first own property, which `JSON.stringify(e, Object.getOwnPropertyNames(e))` needs. */
function ownStack(error, trace) {
  if (!Error.isError(error) || !Object.isExtensible(error) || Object.hasOwn(error, 'stack')) return;
  const message = Object.getOwnPropertyDescriptor(error, 'message');
  traces.set(error, trace);
  delete error.message;
  Object.defineProperty(error, 'stack', STACK_PROPERTY);
  if (message) Object.defineProperty(error, 'message', message);
}

/** Puts in the name of what is not a function, or not iterable. */
function nameCulprit(error, site) {
  const [, fault] = /^(?:\w+ is )?not (a function|iterable)$/.exec(error.message) ?? [];
  if (!fault || !site?.getFileName()?.startsWith('/')) return;
  const name = require('internal/source')[fault === 'iterable' ? 'iteratedAt' : 'calleeAt'](site);
  if (name) error.message = `${name} is not ${fault}`;
}

function reword(error, site) {
  const isFromEngine = error instanceof TypeError || error instanceof ReferenceError || error instanceof RangeError;
  if ((!isFromEngine && !(error instanceof URIError)) || !Object.hasOwn(error, 'message')) return;
  if (error.message.endsWith('is read-only') && require('internal/source').isVariableAt(site))
    error.message = 'Assignment to constant variable.';
  const rule = REWORDINGS.find(([pattern]) => pattern.test(error.message));
  if (rule) error.message = error.message.replace(...rule);
  if (error.message === 'not a function' || error.message.endsWith('iterable')) nameCulprit(error, site);
}

/** Leaves out the library's own. */
function framesOf(sites) {
  let frames = '';
  for (const site of sites) {
    const file = site.getFileName();
    if (!file || file.startsWith('node:')) continue;
    const [name, place] = [site.getFunctionName(), `${file}:${site.getLineNumber()}:${site.getColumnNumber()}`];
    frames += name && name !== '<eval>' ? `\n    at ${name} (${place})` : `\n    at ${place}`;
  }
  return frames;
}

/** `Error.prepareStackTrace`. @param {object} error @param {object[]} sites */
exports.describe = (error, sites) => {
  const frames = framesOf(sites);
  if (error instanceof DOMException) return `${error.name}: ${error.message}${frames}`;
  reword(error, sites[0]);
  const trace = new Trace(frames || NO_FRAMES);
  ownStack(error, trace);
  return trace;
};

/** `Error.captureStackTrace`. @param {object} target @param {Function} above */
exports.capture = (target, above) => {
  captureStack(target, above);
  const trace = target.stack;
  if (trace instanceof Trace) defineStack(target, () => trace.render(target));
};

const keepSites = (_, sites) => sites;
const sitesHolder = {};

/** The calls that led to the present call of `callee`. */
function sitesAbove(callee) {
  const { prepareStackTrace } = Error;
  Error.prepareStackTrace = keepSites;
  captureStack(sitesHolder, callee);
  Error.prepareStackTrace = prepareStackTrace;
  return sitesHolder.stack;
}

/** Gives these frames to an error that has none of its own. */
function blame(error, sites) {
  const trace = error instanceof Error && traceOf(error);
  if (trace?.frames === NO_FRAMES) trace.frames = framesOf(sites) || NO_FRAMES;
  return error;
}

/** Gives the error that `promise` rejects with the frames of the present call. */
function blameCaller(promise) {
  const sites = sitesAbove(blameCaller);
  return promise.then(undefined, (error) => {
    throw blame(error, sites);
  });
}

Object.assign(exports, { sitesAbove, blame, blameCaller });
