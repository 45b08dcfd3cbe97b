const origin = require('internal/origin');
const { monotonic } = native('system');

let entries = [];

const now = () => monotonic() - origin.monotonic;

function record(name, entryType, startTime, duration, detail = null) {
  return entries[entries.push({ name, entryType, startTime, duration, detail }) - 1];
}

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
  getEntries: () => [...entries],
  getEntriesByName: (name) => entries.filter((entry) => entry.name === name),
  getEntriesByType: (type) => entries.filter((entry) => entry.entryType === type),
  clearMarks: clearer('mark'),
  clearMeasures: clearer('measure'),
};
