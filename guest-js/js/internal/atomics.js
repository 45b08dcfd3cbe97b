// `Atomics`. No memory is shared between threads here, so plain reads and writes are atomic, and nothing ends a wait.

const { className } = native('engine');

/** The index, once it is known to be that of an integer. */
function place(array, index) {
  if (!/^(Big)?(Int|Uint)\d+Array$/.test(ArrayBuffer.isView(array) ? className(array) : ''))
    throw new TypeError(`${Object.prototype.toString.call(array)} is not an integer typed array.`);
  const at = Math.trunc(index) || 0;
  if (at < 0 || at >= array.length) throw new RangeError('Invalid atomic access index');
  return at;
}

/** `value` as `array` would hold it. */
const fitted = (array, value) => globalThis[className(array)].of(value)[0];

const update = (change) => (array, index, value, replacement) => {
  const at = place(array, index);
  const old = array[at];
  array[at] = change(old, fitted(array, value), replacement);
  return old;
};

const Atomics = {
  add: update((old, value) => old + value),
  sub: update((old, value) => old - value),
  and: update((old, value) => old & value),
  or: update((old, value) => old | value),
  xor: update((old, value) => old ^ value),
  exchange: update((old, value) => value),
  compareExchange: update((old, expected, replacement) => (old === expected ? replacement : old)),
  load: (array, index) => array[place(array, index)],
  store(array, index, value) {
    array[place(array, index)] = value;
    return typeof value === 'bigint' ? value : Math.trunc(value) || 0;
  },
  isLockFree: (size) => [1, 2, 4, 8].includes(size),
  notify(array, index) {
    place(array, index);
    return 0;
  },
  wait(array, index, value, timeout = Infinity) {
    if (array[place(array, index)] !== fitted(array, value)) return 'not-equal';
    if (!(timeout < Infinity))
      throw require('internal/errors').unsupported('Atomics.wait without a timeout', 'workers share no memory');
    if (timeout > 0) require('child_process').execFileSync('/bin/sleep', [(timeout / 1000).toFixed(3)]);
    return 'timed-out';
  },
};

exports.Atomics = Object.defineProperty(Atomics, Symbol.toStringTag, { value: 'Atomics' });
