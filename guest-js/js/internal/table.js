// `console.table`.

const { inspect } = require('internal/inspect/index');
const { width } = require('internal/inspect/text');

const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

function cell(value) {
  const isWide = isObject(value) && !Array.isArray(value) && Object.keys(value).length > 2;
  return inspect(value, { depth: isWide ? -1 : 0, maxArrayLength: 3, breakLength: Infinity });
}

function draw(head, rows) {
  const widths = head.map((title, column) =>
    rows.reduce((most, row) => Math.max(most, width(row[column])), width(title)),
  );
  const rule = (left, middle, right) => left + widths.map((each) => '─'.repeat(each + 2)).join(middle) + right;
  const line = (row) => `│ ${row.map((text, column) => text + ' '.repeat(widths[column] - width(text))).join(' │ ')} │`;
  return [rule('┌', '┬', '┐'), line(head), rule('├', '┼', '┤'), ...rows.map(line), rule('└', '┴', '┘')].join('\n');
}

/** @param {object} data @param {string[]} [wanted] the columns to show */
exports.render = (data, wanted) => {
  if (/^(Map|Set) Iterator$/.test(data[Symbol.toStringTag]?.toString())) {
    const items = require('internal/inspect/shapes').peek(data);
    const isPairs = items.length > 0 && items.every((item) => Array.isArray(item) && item.length === 2);
    const rows = items.map((item, index) => [index, ...(isPairs ? item : [item])].map(cell));
    return draw(['(iteration index)', ...(isPairs ? ['Key'] : []), 'Values'], rows);
  }
  if (data instanceof Map) {
    return draw(
      ['(iteration index)', 'Key', 'Values'],
      [...data].map((pair, index) => [index, ...pair].map(cell)),
    );
  }
  if (data instanceof Set) {
    return draw(
      ['(iteration index)', 'Values'],
      [...data].map((value, index) => [index, value].map(cell)),
    );
  }
  const entries = Object.entries(data);
  const seen = { __proto__: null };
  for (const [, row] of entries) for (const key of wanted ?? (isObject(row) ? Object.keys(row) : [])) seen[key] = true;
  const columns = Object.keys(seen);
  const hasValues = !wanted && entries.some(([, row]) => !isObject(row));
  const rows = entries.map(([index, row]) => [
    index,
    ...columns.map((key) => (isObject(row) && Object.hasOwn(row, key) ? cell(row[key]) : '')),
    ...(hasValues ? [isObject(row) ? '' : cell(row)] : []),
  ]);
  return draw(['(index)', ...columns, ...(hasValues ? ['Values'] : [])], rows);
};
