// The global `state`, which lasts from run to run as JSON.
//
// What JSON lacks is tagged: `new Set([1])` is stored as `{ "\u0000": ["Set", [1]] }`. A process saves only what it
// has changed since it first read `state`, so that processes which overlap keep each other's keys.

const { parseJson, stringify } = require('internal/bootstrap');
const { toBytes, toText } = require('internal/bytes');
const serial = require('internal/serial');
const { className } = native('engine');
const store = native('state');

const { isRawJSON } = JSON;

const TAG = '\0';
const CANNOT_LAST = /^(Promise|Weak\w+|.*(Generator|Iterator).*)$/;

const tagged = (kind, content) => ({ [TAG]: [kind, content] });

/** A replacer. `value` is what `toJSON` has made of the original. */
function tag(key, value) {
  const original = this[key];
  // A long number from a tool.
  if (value !== original && isRawJSON(value) && /^-?\d/.test(value.rawJSON)) return tagged('exact', value.rawJSON);
  if (typeof original !== 'object' || original === null) {
    const isSpecial = typeof original === 'bigint' || (typeof original === 'number' && !Number.isFinite(original));
    return isSpecial || (original === undefined && Array.isArray(this)) ? tagged('packed', serial.pack(original)) : value;
  }
  const kind = className(original);
  if (kind === 'Object')
    return value === original && TAG in value ? tagged('Object', Object.entries(value)) : value;
  if (kind === 'Array') return value;
  if (kind === 'Uint8Array' && value?.type === 'Buffer') return tagged('Buffer', toText(original, 'base64'));
  if (kind === 'Date' || kind === 'RegExp' || kind === 'ArrayBuffer' || ArrayBuffer.isView(original))
    return tagged('packed', serial.pack(original));
  if (value !== original) return value;
  if (kind === 'Map' || kind === 'Set') return tagged(kind, [...value]);
  if (kind === 'Error') return tagged(kind, { name: value.name, message: value.message, stack: value.stack, ...value });
  if (CANNOT_LAST.test(kind)) throw new TypeError(`a ${kind} cannot be saved`);
  return value;
}

const REVIVERS = {
  __proto__: null,
  packed: serial.unpack,
  exact: (digits) => require('internal/exact').exactly(digits),
  Object: Object.fromEntries,
  Buffer: (text) => require('buffer').Buffer.from(toBytes(text, 'base64')),
  Map: (entries) => new Map(entries),
  Set: (items) => new Set(items),
  Error: (fields) => Object.assign(new Error(fields.message), fields),
};

function untag(key, value) {
  const revive = Array.isArray(value?.[TAG]) && REVIVERS[value[TAG][0]];
  return revive ? revive(value[TAG][1]) : value;
}

const isRecord = (value) => typeof value === 'object' && value !== null && !Array.isArray(value) && !(TAG in value);
const own = (record, key) => (Object.hasOwn(record, key) ? record[key] : undefined);

/** `theirs` with the changes that turned `base` into `ours`. All are as stored; `undefined` is a missing key. */
function merge(base, ours, theirs) {
  if (!isRecord(ours) || !isRecord(theirs)) return stringify(ours) === stringify(base) ? theirs : ours;
  const before = isRecord(base) ? base : {};
  const keys = new Set([...Object.keys(theirs), ...Object.keys(ours)]);
  const entries = Array.from(keys, (key) => [key, merge(own(before, key), own(ours, key), own(theirs, key))]);
  return Object.fromEntries(entries);
}

const parse = (text, reviver) => parseJson(text || '{}', reviver);

/** The text that this process started from. */
let loaded;

/** @param {string[]} faults gets each key that cannot be saved, and so keeps its old value */
function encode(state, faults) {
  try {
    return stringify(state, tag) ?? '';
  } catch (error) {
    if (!isRecord(state)) return (faults.push(`state (${error?.message})`), loaded);
  }
  const before = Object(parse(loaded));
  const members = Object.keys(state).map((key) => {
    try {
      return stringify({ [key]: state[key] }, tag);
    } catch (error) {
      faults.push(`state.${key} (${error instanceof RangeError ? 'circular or too deep' : error?.message})`);
      return stringify({ [key]: own(before, key) });
    }
  });
  return `{${members.map((member) => member.slice(1, -1)).filter(Boolean)}}`;
}

/** @returns {string | undefined} what could not be saved */
exports.save = () => {
  const faults = [];
  const ours = encode(globalThis.state, faults);
  for (let text = ours; ours !== loaded && !store.replace(text); )
    text = stringify(merge(parse(loaded), parse(ours), parse(store.read())));
  store.hold(false);
  return faults.length > 0 ? `state must be data, so these changes to it are lost: ${faults.join(', ')}` : undefined;
};

exports.load = () => {
  native('system').expectExitWork();
  require('internal/exit').finalizers.push(() => {
    const fault = exports.save();
    if (fault) throw new TypeError(fault);
  });
  loaded = store.read();
  const state = parse(loaded, loaded.includes('{"\\u0000":') ? untag : undefined);
  store.hold(true);
  return state;
};
