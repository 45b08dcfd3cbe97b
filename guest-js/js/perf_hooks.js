const origin = require('internal/origin');
const { monotonic } = native('system');

let entries = [];

const now = () => monotonic() - origin.monotonic;

/** For each observer, the types that it wants and the entries that it has yet to see. */
const observers = new Map();

const queriesOver = (list) => ({
  getEntries: () => list().toSorted((a, b) => a.startTime - b.startTime),
  getEntriesByName: (name, type) =>
    list().filter((entry) => entry.name === name && (!type || entry.entryType === type)),
  getEntriesByType: (type) => list().filter((entry) => entry.entryType === type),
});

function record(name, entryType, startTime, duration, detail = null) {
  const entry = { name, entryType, startTime, duration, detail };
  Object.defineProperty(entry, 'toJSON', { value: () => ({ ...entry }) });
  if (entryType !== 'function') entries.push(entry);
  for (const { types, add } of observers.values()) if (types.has(entryType)) add(entry);
  return entry;
}

exports.PerformanceObserver = class PerformanceObserver {
  static supportedEntryTypes = ['function', 'mark', 'measure'];
  #callback;
  #unseen = [];

  constructor(callback) {
    this.#callback = require('internal/errors').expectType(callback, 'function', 'callback');
  }

  observe({ entryTypes, type, buffered }) {
    const types = new Set(entryTypes ?? [...(observers.get(this)?.types ?? []), type]);
    const deliver = () => {
      const list = this.takeRecords();
      if (list.length > 0)
        this.#callback(
          queriesOver(() => list),
          this,
        );
    };
    const add = (entry) => this.#unseen.push(entry) === 1 && native('schedule').addImmediate(deliver);
    observers.set(this, { types, add });
    if (buffered) entries.filter((entry) => entry.entryType === type).forEach(add);
  }

  takeRecords() {
    return this.#unseen.splice(0);
  }

  disconnect() {
    observers.delete(this);
    this.takeRecords();
  }
};

const timerify = (work) =>
  function (...args) {
    const [start, result] = [now(), new.target ? new work(...args) : work.apply(this, args)];
    const end = () => record(work.name, 'function', start, now() - start, args);
    return typeof result?.finally === 'function' ? result.finally(end) : (end(), result);
  };

function timeOf(mark) {
  const time = typeof mark === 'string' ? entries.findLast((entry) => entry.name === mark)?.startTime : mark;
  if (time === undefined) throw new DOMException(`The "${mark}" performance mark has not been set`, 'SyntaxError');
  return time;
}

const clearer = (type) => (name) => {
  entries = entries.filter((entry) => entry.entryType !== type || (name !== undefined && entry.name !== name));
};

exports.performance = {
  timeOrigin: origin.wall,
  now,
  mark: (name, { startTime = now(), detail } = {}) => record(name, 'mark', startTime, 0, detail),
  measure(name, from, to) {
    const { start = 0, end = now(), detail } = typeof from === 'object' ? from : { start: from, end: to };
    return record(name, 'measure', timeOf(start), timeOf(end) - timeOf(start), detail);
  },
  ...queriesOver(() => entries),
  timerify,
  clearMarks: clearer('mark'),
  clearMeasures: clearer('measure'),
};
