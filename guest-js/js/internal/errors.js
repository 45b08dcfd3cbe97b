// Errors with the codes and wording that Node gives them.

/** @param {ErrorConstructor} Kind @param {string} code @param {string} message */
function coded(Kind, code, message) {
  return Object.assign(new Kind(message), { code });
}

function describeReceived(value) {
  if (value === null || value === undefined) return `${value}`;
  if (typeof value === 'function') return `function ${value.name}`;
  if (typeof value === 'object') return `an instance of ${value.constructor?.name ?? 'Object'}`;
  const shown = require('internal/inspect/index').inspect(value);
  return `type ${typeof value} (${shown.length > 28 ? `${shown.slice(0, 25)}...` : shown})`;
}

/** @param {string} name @param {string} expected such as `of type string` @param {unknown} value */
function invalidType(name, expected, value) {
  const subject = name.endsWith(' argument') ? name : `"${name}" argument`;
  const message = `The ${subject} must be ${expected}. Received ${describeReceived(value)}`;
  return coded(TypeError, 'ERR_INVALID_ARG_TYPE', message);
}

/** Throws unless `typeof value` is `type`. @param {unknown} value @param {string} type @param {string} name */
function expectType(value, type, name) {
  if (typeof value !== type) throw invalidType(name, `of type ${type}`, value);
  return value;
}

/** @param {string} name @param {string} range @param {unknown} value */
function outOfRange(name, range, value) {
  const message = `The value of "${name}" is out of range. It must be ${range}. Received ${value}`;
  return coded(RangeError, 'ERR_OUT_OF_RANGE', message);
}

/** @param {string} what @param {string} alternative */
function unsupported(what, alternative) {
  return coded(Error, 'ERR_NOT_SUPPORTED', `${what} is not available in this sandbox; ${alternative}`);
}

/** @param {AbortSignal} [signal] */
function aborted(signal) {
  const error = new Error('The operation was aborted', signal && { cause: signal.reason });
  return Object.assign(error, { code: 'ABORT_ERR', name: 'AbortError' });
}

/** By their numbers on Linux. */
const ERROR_NAMES = {
  ...`- EPERM ENOENT ESRCH EINTR EIO ENXIO E2BIG ENOEXEC EBADF ECHILD EAGAIN ENOMEM EACCES EFAULT ENOTBLK EBUSY EEXIST
    EXDEV ENODEV ENOTDIR EISDIR EINVAL ENFILE EMFILE ENOTTY ETXTBSY EFBIG ENOSPC ESPIPE EROFS EMLINK EPIPE EDOM ERANGE
    EDEADLK ENAMETOOLONG ENOLCK ENOSYS ENOTEMPTY ELOOP`.split(/\s+/),
  0: undefined,
  95: 'ENOTSUP',
  98: 'EADDRINUSE',
  104: 'ECONNRESET',
  105: 'ENOBUFS',
  110: 'ETIMEDOUT',
  111: 'ECONNREFUSED',
};

/** Where libuv's wording is not the C library's. */
const WORDING = {
  EEXIST: 'file already exists',
  EISDIR: 'illegal operation on a directory',
  ELOOP: 'too many symbolic links encountered',
  ENAMETOOLONG: 'name too long',
  ENOMEM: "not enough memory (the sandbox's memory limit is reached)",
  EXDEV: 'cross-device link not permitted',
};
const TWO_PATHS = ['copyfile', 'link', 'rename', 'symlink'];

/**
 * @param {string} code @param {number} number @param {string} text @param {string} syscall
 * @param {unknown} [path] @param {unknown} [dest]
 */
function systemError(code, number, text, syscall, path, dest) {
  const facts = { errno: -number, code, syscall };
  let message = `${code}: ${WORDING[code] ?? text[0].toLowerCase() + text.slice(1)}, ${syscall}`;
  if (typeof path === 'string') message += ` '${(facts.path = path)}'`;
  if (TWO_PATHS.includes(syscall)) message += ` -> '${(facts.dest = dest)}'`;
  return Object.assign(new Error(message), facts);
}

class CapabilityError extends Error {}
class ToolError extends Error {}
for (const Kind of [CapabilityError, ToolError]) {
  Object.defineProperty(Kind.prototype, 'name', { value: Kind.name, writable: true, configurable: true });
}

const REFUSALS = {
  denied: [CapabilityError, 'ERR_DENIED'],
  invalid: [TypeError, 'ERR_INVALID_ARGUMENTS'],
  unknown: [ToolError, 'ERR_UNKNOWN_TOOL'],
  failed: [ToolError, 'ERR_TOOL_FAILED'],
};

/** The error for a call that the host refused. @param {string} kind @param {string} message @param {string} [tool] */
function refusal(kind, message, tool) {
  const error = coded(...REFUSALS[kind], message);
  return tool === undefined ? error : Object.assign(error, { tool: tool.replaceAll('/', '.') });
}

module.exports = {
  ERROR_NAMES,
  aborted,
  coded,
  expectType,
  invalidType,
  outOfRange,
  refusal,
  systemError,
  unsupported,
};
