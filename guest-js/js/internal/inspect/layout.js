// Decides where the entries of an inspected value break into lines.

const { width, stripControls } = require('internal/inspect/text');

/** The comma and space after an entry. */
const GAP = 2;
/** A character is about this much taller than wide, so blocks come out square. */
const ASPECT = 2.5;
const MAX_COLUMNS = 15;
const MIN_ENTRIES_FOR_COLUMNS = 7;

function columnCount(widths, entryCount, { indent, options }) {
  const total = widths.reduce((sum, each) => sum + each + GAP, 0);
  const cell = widths.reduce((most, each) => Math.max(most, each), 0) + GAP;
  const isEven = total / cell > 5 || cell - GAP <= 6;
  if (cell * 3 + indent >= options.breakLength || !isEven) return 1;
  const biased = Math.max(cell - 3 - Math.sqrt(cell - total / entryCount), 1);
  const square = Math.round(Math.sqrt(ASPECT * biased * widths.length) / biased);
  return Math.min(square, Math.floor((options.breakLength - indent) / cell), options.compact * 4, MAX_COLUMNS);
}

/** Packs the short entries of a long list into rows. */
function toRows(entries, list, context) {
  const cells = entries.length > context.options.maxArrayLength ? entries.slice(0, -1) : entries;
  const widths = cells.map(width);
  const columns = columnCount(widths, entries.length, context);
  if (columns <= 1) return entries;
  const columnWidths = Array(columns).fill(0);
  widths.forEach((each, index) => (columnWidths[index % columns] = Math.max(columnWidths[index % columns], each)));
  const isNumeric = entries.every((_, index) => typeof list[index] === 'number' || typeof list[index] === 'bigint');
  const rows = [];
  for (let start = 0; start < cells.length; start += columns) {
    const row = cells.slice(start, start + columns).map((cell, column, { length }) => {
      const padding = ' '.repeat(columnWidths[column] - widths[start + column]);
      if (column === length - 1) return isNumeric ? padding + cell : cell;
      return isNumeric ? `${padding}${cell}, ` : `${cell}, ${padding}`;
    });
    rows.push(row.join(''));
  }
  return rows.concat(entries.slice(cells.length));
}

function fits(entries, used, { options }) {
  let total = used + entries.length;
  for (const entry of entries) total += options.colors ? stripControls(entry).length : entry.length;
  return total <= options.breakLength;
}

/**
 * @param {string[]} entries
 * @param {{ base: string, open: string, close: string, list?: ArrayLike<unknown> }} shape
 * @param {number} height how many levels of objects lie under the last entry that is one
 * @param {{ indent: number, options: object }} context
 */
exports.arrange = (entries, { base, open, close, list }, height, context) => {
  const { compact } = context.options;
  const start = base ? `${base} ${open}` : open;
  let lines = entries;
  if (compact === true && fits(entries, 0, context)) return `${start} ${entries.join(', ')} ${close}`;
  if (compact !== true && compact >= 1) {
    if (list && entries.length >= MIN_ENTRIES_FOR_COLUMNS) lines = toRows(entries, list, context);
    const used = entries.length + context.indent + open.length + base.length + 10;
    if (height < compact && lines === entries && fits(entries, used, context)) {
      const line = `${start} ${entries.join(', ')} ${close}`;
      if (!line.includes('\n')) return line;
    }
  }
  const newline = `\n${' '.repeat(context.indent)}`;
  if (compact === true)
    return `${start}${start.length > 1 ? `${newline}  ` : ' '}${lines.join(`,${newline}  `)} ${close}`;
  return `${start}${newline}  ${lines.join(`,${newline}  `)}${newline}${close}`;
};
