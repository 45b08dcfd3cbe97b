const { className, isProxy } = native('engine');

const kindOf = (value) => (Object(value) === value ? className(value) : undefined);
const isAny =
  (...kinds) =>
  (value) =>
    kinds.includes(kindOf(value));
const hasTag = (pattern) => (value) => pattern.test(Object.prototype.toString.call(value));

for (const kind of [
  'ArrayBuffer',
  'BigInt64Array',
  'BigUint64Array',
  'DataView',
  'Date',
  'Float32Array',
  'Float64Array',
  'Int8Array',
  'Int16Array',
  'Int32Array',
  'Map',
  'Promise',
  'RegExp',
  'Set',
  'SharedArrayBuffer',
  'Uint8Array',
  'Uint8ClampedArray',
  'Uint16Array',
  'Uint32Array',
  'WeakMap',
  'WeakSet',
]) {
  exports[`is${kind}`] = isAny(kind);
}
for (const kind of ['Arguments', 'BigInt', 'Boolean', 'Generator', 'Number', 'String', 'Symbol'])
  exports[`is${kind}Object`] = isAny(kind);

Object.assign(exports, {
  isAnyArrayBuffer: isAny('ArrayBuffer', 'SharedArrayBuffer'),
  isArrayBufferView: ArrayBuffer.isView,
  isAsyncFunction: hasTag(/ Async(Generator)?Function]/),
  isBoxedPrimitive: isAny('BigInt', 'Boolean', 'Number', 'String', 'Symbol'),
  isGeneratorFunction: hasTag(/GeneratorFunction]/),
  isMapIterator: isAny('Map Iterator'),
  isNativeError: isAny('Error'),
  isProxy,
  isSetIterator: isAny('Set Iterator'),
  isTypedArray: (value) => ArrayBuffer.isView(value) && kindOf(value) !== 'DataView',
});
