// `AssertionError`, and the messages that it makes for itself.

const { inspect } = require('internal/inspect/index');

/** Two values that together are no longer than this are shown on one line. */
const MAX_SHORT = 12;
const MAX_COMPARED_CELLS = 1e6;
const CONTEXT = 5;

const HEADINGS = {
  strictEqual: 'Expected values to be strictly equal:',
  deepStrictEqual: 'Expected values to be strictly deep-equal:',
  notStrictEqual: 'Expected "actual" to be strictly unequal to:',
  notDeepStrictEqual: 'Expected "actual" not to be strictly deep-equal to:',
  notDeepEqual: 'Expected "actual" not to be loosely deep-equal to:',
};

const isObject = (value) => Object(value) === value;
const show = (value) =>
  inspect(value, {
    compact: false,
    customInspect: false,
    depth: 1000,
    maxArrayLength: Infinity,
    sorted: true,
    getters: true,
  });

/** Marks the lines of `actual` and `expected` by their longest common subsequence. */
function diff(actual, expected) {
  const same = (i, j) => actual[i].replace(/,$/, '') === expected[j].replace(/,$/, '');
  const isSmall = actual.length * expected.length <= MAX_COMPARED_CELLS;
  const common = Array.from({ length: isSmall ? actual.length + 1 : 0 }, () => new Uint32Array(expected.length + 1));
  for (let i = common.length - 2; i >= 0; i--) {
    for (let j = expected.length - 1; j >= 0; j--) {
      common[i][j] = same(i, j) ? common[i + 1][j + 1] + 1 : Math.max(common[i + 1][j], common[i][j + 1]);
    }
  }
  const lines = [];
  for (let i = 0, j = 0; i < actual.length || j < expected.length;) {
    const areBothLeft = i < actual.length && j < expected.length;
    if (areBothLeft && same(i, j)) lines.push(`  ${actual[(j++, i++)]}`);
    else if (areBothLeft ? (isSmall ? common[i + 1][j] >= common[i][j + 1] : i <= j) : i < actual.length)
      lines.push(`+ ${actual[i++]}`);
    else lines.push(`- ${expected[j++]}`);
  }
  return lines;
}

function describeDifference(actual, expected, operator) {
  const [ours, theirs] = [show(actual), show(expected)];
  const areObjects = isObject(actual) && isObject(expected);
  if (ours === theirs) return `Values have same structure but are not reference-equal:\n\n${ours}\n`;
  const heading =
    areObjects && operator === 'strictEqual'
      ? 'Expected "actual" to be reference-equal to "expected":'
      : HEADINGS[operator];
  if (!isObject(actual) && !isObject(expected) && ours.length + theirs.length <= MAX_SHORT)
    return `${heading}\n\n${ours} !== ${theirs}\n`;
  const lines = diff(ours.split('\n'), theirs.split('\n'));
  const isNearChange = (index) =>
    lines.slice(Math.max(0, index - CONTEXT), index + CONTEXT + 1).some((line) => line[0] !== ' ');
  const kept = lines
    .map((line, index) => (isNearChange(index) ? line : '...'))
    .filter((line, index, all) => line !== '...' || all[index - 1] !== line);
  const column =
    lines.length === 2 && ours.length + theirs.length < 80
      ? [...ours].findIndex((letter, index) => letter !== theirs[index])
      : 0;
  const caret = column > 2 ? `\n  ${' '.repeat(column)}^` : '';
  return `${heading}\n+ actual - expected${kept.includes('...') ? ' ... Lines skipped' : ''}\n\n${kept.join('\n')}${caret}`;
}

function describe({ actual, expected, operator }) {
  if (operator === 'strictEqual' || operator === 'deepStrictEqual')
    return describeDifference(actual, expected, operator);
  if (operator === 'deepEqual') {
    return `Expected values to be loosely deep-equal:\n\n${show(actual)}\n\nshould loosely deep-equal\n\n${show(expected)}`;
  }
  const shown = show(actual);
  if (operator in HEADINGS)
    return `${HEADINGS[operator]}${shown.length > 5 ? '\n\n' : ' '}${shown}${shown.includes('\n') ? '\n' : ''}`;
  return `${shown} ${operator} ${show(expected)}`;
}

exports.AssertionError = class AssertionError extends Error {
  /** @param {{ message?: string, actual?: unknown, expected?: unknown, operator?: string }} facts */
  constructor(facts) {
    super(facts.message ?? describe(facts));
    const { actual, expected, operator, isGenerated = facts.message === undefined } = facts;
    Object.assign(this, { generatedMessage: isGenerated, code: 'ERR_ASSERTION', actual, expected, operator });
    Object.defineProperty(this, 'name', { value: 'AssertionError', writable: true, configurable: true });
    this.stack = this.stack.replace('AssertionError', 'AssertionError [ERR_ASSERTION]');
  }

  toString() {
    return `${this.name} [${this.code}]: ${this.message}`;
  }
};
