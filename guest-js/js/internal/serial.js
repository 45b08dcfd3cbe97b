// Structured clones as JSON, for values that go to another process.

const { toBytes, toText } = require('internal/bytes');
const { structuredClone } = require('internal/web/clone');
const { className } = native('engine');

/** Every object and every primitive that JSON lacks becomes `[kind, ...parts]`. */
function pack(value, seen) {
  if (value === null || typeof value === 'string' || typeof value === 'boolean') return value;
  if (Number.isFinite(value) && !Object.is(value, -0)) return value;
  if (typeof value !== 'object') return [typeof value, Object.is(value, -0) ? '-0' : `${value}`];
  if (seen.has(value)) return ['seen', seen.get(value)];
  seen.set(value, seen.size);
  const [kind, inner] = [className(value), (item) => pack(item, seen)];
  const fields = (names) => names.map((name) => [name, inner(value[name])]);
  if (kind === 'Object' || kind === 'Array')
    return [kind, fields(Object.keys(value)), kind === 'Array' && value.length];
  if (kind === 'Error') return [kind, fields(Object.getOwnPropertyNames(value)), value.name];
  if (kind === 'Map') return [kind, Array.from(value, (pair) => pair.map(inner))];
  if (kind === 'Set') return [kind, Array.from(value, inner)];
  if (kind === 'RegExp') return [kind, value.source, value.flags];
  if (kind === 'ArrayBuffer') return [kind, toText(toBytes(value), 'base64')];
  if (ArrayBuffer.isView(value))
    return ['view', inner(value.buffer), [kind, value.byteOffset, value.length ?? value.byteLength]];
  return [kind === 'Date' ? kind : 'boxed', inner(value.valueOf())];
}

function unpack(packed, seen) {
  if (!Array.isArray(packed)) return packed;
  const [kind, content, detail] = packed;
  const [keep, inner] = [(made) => seen[seen.push(made) - 1], (item) => unpack(item, seen)];
  if (kind === 'seen') return seen[content];
  if (kind === 'undefined') return undefined;
  if (kind === 'number') return Number(content);
  if (kind === 'bigint') return BigInt(content);
  if (kind === 'boxed') return keep(Object(inner(content)));
  if (kind === 'Date') return keep(new Date(inner(content)));
  if (kind === 'RegExp') return keep(new RegExp(content, detail));
  if (kind === 'Map') return content.reduce((map, pair) => map.set(inner(pair[0]), inner(pair[1])), keep(new Map()));
  if (kind === 'Set') return content.reduce((set, item) => set.add(inner(item)), keep(new Set()));
  if (kind === 'ArrayBuffer') return keep(toBytes(content, 'base64').buffer);
  if (kind === 'view') {
    // A view is numbered before its buffer.
    const [place, [type, offset, length]] = [seen.push(undefined) - 1, detail];
    return (seen[place] = new globalThis[type](inner(content), offset, length));
  }
  const made = keep(kind === 'Error' ? new globalThis[detail]() : kind === 'Array' ? Array(detail) : {});
  const open = { writable: true, configurable: true, enumerable: kind !== 'Error' };
  for (const [name, item] of content) Object.defineProperty(made, name, { ...open, value: inner(item) });
  return made;
}

/** The clone refuses what cannot be sent, and leaves only built-in kinds. */
exports.pack = (value, transfer) => pack(structuredClone(value, { transfer }), new Map());
exports.unpack = (packed) => unpack(packed, []);
