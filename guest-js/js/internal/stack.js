// Gives errors V8's stack traces, and its wording for the commonest mistakes.

const shared = require('internal/bootstrap');
const { CallSite } = require('internal/call_site');

const { captureStack, internals } = shared;

const NO_FRAMES = '\n    at <anonymous>';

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
  const { message, cause, errors } = Object.getOwnPropertyDescriptors(error);
  traces.set(error, trace);
  delete error.message;
  delete error.cause;
  delete error.errors;
  Object.defineProperty(error, 'stack', STACK_PROPERTY);
  if (message) Object.defineProperty(error, 'message', message);
  if (cause) Object.defineProperty(error, 'cause', cause);
  if (errors) Object.defineProperty(error, 'errors', errors);
}

function reword(error, site) {
  // There may be no room to load the wordings.
  if (error instanceof RangeError && error.message === 'Maximum call stack size exceeded') return;
  const mayBeFromEngine =
    error instanceof TypeError ||
    error instanceof ReferenceError ||
    error instanceof RangeError ||
    error instanceof URIError ||
    error instanceof SyntaxError;
  if (mayBeFromEngine && Object.hasOwn(error, 'message') && typeof error.message === 'string')
    error.message = require('internal/wording').reword(error.message, site, error instanceof SyntaxError);
}

/** Leaves out the library's own. */
const scriptSites = (sites) =>
  sites
    .filter((site) => site.getFileName() && !site.getFileName().startsWith('node:'))
    .map((site) => new CallSite(site));

const framesOf = (sites) => scriptSites(sites).reduce((frames, site) => `${frames}\n    at ${site}`, '');

/** What the engine calls to make a `stack`. @param {object} error @param {object[]} sites */
exports.describe = (error, sites) => {
  const prepare = shared.prepareStackTrace;
  const isDom = error instanceof DOMException;
  if (!isDom && !internals.isMadeByScript()) reword(error, sites[0]);
  if (typeof prepare === 'function') return prepare.call(Error, error, scriptSites(sites));
  const frames = framesOf(sites);
  if (isDom) return `${error.name}: ${error.message}${frames}`;
  const trace = new Trace(frames || (Error.stackTraceLimit === 0 ? '' : NO_FRAMES));
  ownStack(error, trace);
  return trace;
};

/** `Error.captureStackTrace`. @param {object} target @param {Function} above */
exports.capture = (target, above) => {
  captureStack(target, above);
  const trace = target.stack;
  if (trace instanceof Trace) defineStack(target, () => trace.render(target));
};

/** Gives the frames of `internals.noteFrames` to an error that has none of its own. */
function blame(error, note) {
  const trace = error instanceof Error && traceOf(error);
  if (trace?.frames === NO_FRAMES) trace.frames = framesOf(internals.notedSites(note)) || NO_FRAMES;
  return error;
}

/** Gives the error that `promise` rejects with the frames of the present call. */
function blameCaller(promise) {
  const note = internals.noteFrames();
  return promise.then(undefined, (error) => {
    throw blame(error, note);
  });
}

Object.assign(exports, { blame, blameCaller });
