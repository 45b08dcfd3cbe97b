// `structuredClone`.

const { className } = native('engine');

const ERRORS = { __proto__: null, EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError };

function refuse(value) {
  const shown = typeof value === 'object' ? `#<${className(value)}>` : String(value);
  throw new DOMException(`${shown} could not be cloned.`, 'DataCloneError');
}

/** The copy, but for whatever could lead back to `value`. */
function start(value, kind, copies) {
  if (kind === 'Object' || kind === 'Arguments') return {};
  if (kind === 'Array') return Array(value.length);
  if (kind === 'Map' || kind === 'Set') return new globalThis[kind]();
  if (kind === 'Date' || kind === 'RegExp') return new globalThis[kind](value);
  if (kind === 'ArrayBuffer') return value.slice(0);
  if (kind === 'Error') return Object.assign(new (ERRORS[value.name] ?? Error)(value.message), { stack: value.stack });
  if (['Number', 'String', 'Boolean', 'BigInt'].includes(kind)) return Object(value.valueOf());
  if (!ArrayBuffer.isView(value)) refuse(value);
  return new globalThis[kind](clone(value.buffer, copies), value.byteOffset, value.length ?? value.byteLength);
}

function clone(value, copies) {
  if (typeof value === 'function' || typeof value === 'symbol') refuse(value);
  if (typeof value !== 'object' || value === null) return value;
  if (copies.has(value)) return copies.get(value);
  const kind = className(value);
  const copy = start(value, kind, copies);
  copies.set(value, copy);
  const open = { writable: true, configurable: true };
  if (kind === 'Map') value.forEach((item, key) => copy.set(clone(key, copies), clone(item, copies)));
  if (kind === 'Set') value.forEach((item) => copy.add(clone(item, copies)));
  if (kind === 'Error' && 'cause' in value)
    Object.defineProperty(copy, 'cause', { ...open, value: clone(value.cause, copies) });
  for (const key of kind === 'Object' || kind === 'Array' ? Object.keys(value) : []) {
    if (key === '__proto__')
      Object.defineProperty(copy, key, { ...open, enumerable: true, value: clone(value[key], copies) });
    else copy[key] = clone(value[key], copies);
  }
  return copy;
}

/** @template T @param {T} value @param {{ transfer?: ArrayBuffer[] }} [options] @returns {T} */
exports.structuredClone = (value, options) => {
  const copy = clone(value, new Map());
  options?.transfer?.forEach((buffer) => buffer.transfer());
  return copy;
};
