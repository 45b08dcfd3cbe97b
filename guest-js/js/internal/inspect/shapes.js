// What each kind of object looks like, apart from its ordinary properties.

const { className, promiseState } = native('engine');

const more = (count, noun) => `... ${count} more ${noun}${count > 1 ? 's' : ''}`;

/** The name of the nearest named constructor, or `null` if there is no prototype. @param {object} object */
function constructorName(object) {
  for (let holder = object; holder !== null; holder = Object.getPrototypeOf(holder)) {
    const found = Object.getOwnPropertyDescriptor(holder, 'constructor')?.value;
    if (
      typeof found === 'function' &&
      found.name &&
      Object.prototype.isPrototypeOf.call(found.prototype ?? {}, object)
    ) {
      return `${found.name}`;
    }
  }
  const prototype = Object.getPrototypeOf(object);
  if (prototype === null) return null;
  return `Object <${require('internal/inspect/index').inspect(prototype, { depth: -1, customInspect: false })}>`;
}

/** Such as `Map(2) [Tag] `. */
function heading({ name, tag }, fallback, size = '') {
  if (name === null) return `[${fallback}${size}: null prototype] ${tag && tag !== fallback ? `[${tag}] ` : ''}`;
  return `${name}${size} ${tag && tag !== name ? `[${tag}] ` : ''}`;
}

function arrayEntries(array, printer) {
  const entries = [];
  let [index, present] = [0];
  while (index < array.length && entries.length < printer.options.maxArrayLength) {
    if (Object.hasOwn(array, index)) {
      entries.push(printer.propertyValue(array, index++));
    } else {
      present ??= Object.keys(array).map(Number);
      const end = present.find((key) => key > index) ?? array.length;
      entries.push(printer.style(`<${end - index} empty item${end - index > 1 ? 's' : ''}>`, 'undefined'));
      index = end;
    }
  }
  if (index < array.length) entries.push(more(array.length - index, 'item'));
  return entries;
}

function limited(iterator, size, printer, show) {
  const entries = [];
  for (const item of iterator) {
    if (entries.length >= printer.options.maxArrayLength) return [...entries, more(size - entries.length, 'item')];
    entries.push(show(item));
  }
  return entries;
}

/** Listing the keys of a long array only to drop its indices would be most of the cost of showing it. */
const MAX_SEARCHED_FOR_KEYS = 100_000;

function listShape(list, open, entries) {
  return { open, close: ']', list, entries, hasIndices: true, skipsKeys: list.length > MAX_SEARCHED_FOR_KEYS };
}

function functionBase(value, { name, tag }) {
  const source = Function.prototype.toString.call(value);
  const own = typeof value.name === 'string' && value.name;
  // Node takes a class that extends a call for a function.
  if (/^class(\s[^({]*)?\{/.test(source)) {
    const parent = Object.getPrototypeOf(value)?.name;
    return `[class ${own || '(anonymous)'}${parent ? ` extends ${parent}` : ''}]`;
  }
  const kind = /^(Async)?(Generator)?Function$/.test(name) ? name : 'Function';
  const base = `[${kind}${name === null ? ' (null prototype)' : ''}${own ? `: ${own}` : ' (anonymous)'}]`;
  return `${base}${name !== kind && name !== null ? ` ${name}` : ''}${tag && tag !== name ? ` [${tag}]` : ''}`;
}

function errorShape(error, { name }, printer) {
  let stack = error.stack ? `${error.stack}` : Error.prototype.toString.call(error);
  const stated = `${error.name ?? 'Error'}`;
  const hidden = ['name', 'message', 'stack'].filter((key) => stack.includes(error[key]));
  const startsWithName = stack.startsWith(stated) && ':\n'.includes(stack[stated.length] ?? ':');
  if (name !== null && name !== stated && stated.endsWith('Error') && startsWithName) {
    stack = (name.includes(stated) ? name : `${name} [${stated}]`) + stack.slice(stated.length);
  }
  if (!stack.includes('\n    at ')) stack = `[${stack}]`;
  const extraKeys = ['cause', 'errors'].filter((key) => Object.hasOwn(error, key));
  return { base: stack.replaceAll('\n', `\n${' '.repeat(printer.indent)}`), hidden, extraKeys };
}

function boxedShape(Kind) {
  return (value, { name }, printer) => {
    const shown = printer.primitive(Kind.prototype.valueOf.call(value), (text) => text);
    const base = `[${Kind.name}${name === Kind.name ? '' : ` (${name})`}: ${shown}]`;
    return { base: printer.style(base, Kind.name.toLowerCase()), hasIndices: Kind === String };
  };
}

function textShape(kind, toText) {
  return (value, identity, printer) => {
    const prefix = heading(identity, kind);
    return { base: printer.style((prefix === `${kind} ` ? '' : prefix) + toText(value), kind.toLowerCase()) };
  };
}

function arrayBufferShape(buffer, identity, printer) {
  const entries = () => {
    const shown = new Uint8Array(buffer, 0, Math.min(buffer.byteLength, printer.options.maxArrayLength));
    const bytes = Array.from(shown, (byte) => byte.toString(16).padStart(2, '0'));
    if (shown.length < buffer.byteLength) bytes.push(more(buffer.byteLength - shown.length, 'byte'));
    return [`[Uint8Contents]: <${bytes.join(' ')}>`, `byteLength: ${printer.nested(buffer.byteLength)}`];
  };
  return { open: `${heading(identity, 'ArrayBuffer')}{`, entries };
}

const weakShape = (_, identity) => ({ open: `${heading(identity, 'WeakSet')}{`, entries: () => ['<items unknown>'] });

/** QuickJS cannot look into an iterator, so what has been taken from it for showing is served again. */
function peek(iterator) {
  const items = Array.from({ [Symbol.iterator]: () => iterator });
  const replay = items.values();
  Object.defineProperty(iterator, 'next', { value: () => replay.next(), configurable: true, writable: true });
  return items;
}

function iteratorShape(iterator, { tag }, printer) {
  const items = peek(iterator);
  const isPairs = items.length > 0 && items.every((item) => Array.isArray(item) && item.length === 2);
  // A pair does not count towards the depth.
  const showPair = (pair) => {
    printer.level--;
    const shown = printer.nested(pair);
    printer.lastLevel = Math.max(printer.lastLevel, ++printer.level);
    return shown;
  };
  const entries = () => limited(items, items.length, printer, isPairs ? showPair : (item) => printer.nested(item));
  return { open: `[${isPairs ? tag.replace('Iterator', 'Entries') : tag}] {`, entries };
}

const SHAPES = {
  __proto__: null,
  Array(array, identity, printer) {
    const prefix = identity.name === 'Array' && !identity.tag ? '' : heading(identity, 'Array', `(${array.length})`);
    return listShape(array, `${prefix}[`, array.length > 0 && (() => arrayEntries(array, printer)));
  },
  Arguments: () => ({ open: '[Arguments] {' }),
  Set: (set, identity, printer) => ({
    open: `${heading(identity, 'Set', `(${set.size})`)}{`,
    entries:
      set.size > 0 && (() => limited(Set.prototype.values.call(set), set.size, printer, (v) => printer.nested(v))),
  }),
  Map(map, identity, printer) {
    const show = ([key, value]) => `${printer.nested(key)} => ${printer.nested(value)}`;
    const entries = map.size > 0 && (() => limited(Map.prototype.entries.call(map), map.size, printer, show));
    return { open: `${heading(identity, 'Map', `(${map.size})`)}{`, entries };
  },
  Promise(promise, identity, printer) {
    const [state, result] = promiseState(promise);
    const show = () => (state === 'rejected' ? '<rejected> ' : '') + printer.nested(result);
    return { open: `${heading(identity, 'Promise')}{`, entries: () => [state === 'pending' ? '<pending>' : show()] };
  },
  Error: errorShape,
  DOMException: errorShape,
  RegExp: textShape('RegExp', (regexp) => RegExp.prototype.toString.call(regexp)),
  Date: textShape('Date', (date) => (Number.isNaN(date.getTime()) ? 'Invalid Date' : date.toISOString())),
  Number: boxedShape(Number),
  String: boxedShape(String),
  Boolean: boxedShape(Boolean),
  BigInt: boxedShape(BigInt),
  Symbol: boxedShape(Symbol),
  ArrayBuffer: arrayBufferShape,
  SharedArrayBuffer: arrayBufferShape,
  DataView: (view, identity, printer) => ({
    open: `${heading(identity, 'DataView')}{`,
    entries: () => ['byteLength', 'byteOffset', 'buffer'].map((key) => `${key}: ${printer.nested(view[key])}`),
  }),
  WeakMap: weakShape,
  WeakSet: weakShape,
  WeakRef: (ref, identity, printer) => ({
    open: `${heading(identity, 'WeakRef')}{`,
    entries: () => [printer.nested(ref.deref())],
  }),
  'Map Iterator': iteratorShape,
  'Set Iterator': iteratorShape,
};

function baseShape(value, identity, printer) {
  if (typeof value === 'function') return { base: printer.style(functionBase(value, identity), 'special') };
  const kind = Array.isArray(value) ? 'Array' : className(value);
  if (kind in SHAPES) return SHAPES[kind](value, identity, printer);
  if (ArrayBuffer.isView(value)) {
    const entries =
      value.length > 0 && (() => limited(value, value.length, printer, (item) => printer.primitive(item)));
    return listShape(value, `${heading(identity, kind, `(${value.length})`)}[`, entries);
  }
  if (value instanceof Error) return errorShape(value, identity, printer);
  if (identity.name === null && identity.tag === 'Module') return { open: '[Module: null prototype] {' };
  if (/Generator$|Iterator$/.test(identity.tag)) return { open: `Object [${identity.tag}] {` };
  return { open: identity.name === 'Object' && !identity.tag ? '{' : `${heading(identity, 'Object')}{` };
}

/** @param {object} value @param {object} printer */
function shapeOf(value, printer) {
  const tag = value[Symbol.toStringTag];
  const isShown = typeof tag === 'string' && !Object.prototype.propertyIsEnumerable.call(value, Symbol.toStringTag);
  const identity = { name: constructorName(value), tag: isShown ? tag : '' };
  const label = heading(identity, Array.isArray(value) ? 'Array' : 'Object').trim();
  const collapsed = identity.name === null ? label : `[${label}]`;
  return { base: '', open: '{', close: '}', collapsed, ...baseShape(value, identity, printer) };
}

module.exports = { constructorName, more, peek, shapeOf };
