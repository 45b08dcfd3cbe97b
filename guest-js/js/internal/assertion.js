// `AssertionError`, and the messages that it makes for itself.

const { inspect } = require('internal/inspect/index');

/** Two values that together are no longer than this are shown on one line. */
const MAX_SHORT = 12;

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

/** Cuts a run of more than `most` unchanged lines down to its `first` and `last`. */
function abridge(lines, most, first, last) {
  const marked = lines.map((line) => `  ${line}`);
  return lines.length > most ? [...marked.slice(0, first), '...', ...marked.slice(-last)] : marked;
}

/** As in Node 20, lines are compared by their position once the common ending is set aside. */
function diff(actual, expected) {
  const ending = [];
  while (actual.length > 0 && actual.at(-1) === expected.at(-1)) ending.push((expected.pop(), actual.pop()));
  const [runs, same, added, removed] = [[], [], [], []];
  for (let index = 0; index < Math.max(actual.length, expected.length); index++) {
    const [ours, theirs] = [actual[index], expected[index]];
    if (ours?.replace(/,$/, '') === theirs?.replace(/,$/, '')) {
      runs.push(added.splice(0), removed.splice(0));
      same.push(ours.length > theirs.length ? ours : theirs);
      continue;
    }
    runs.push(abridge(same.splice(0), 5, 2, 2));
    if (ours !== undefined) added.push(`+ ${ours}`);
    if (theirs !== undefined) removed.push(`- ${theirs}`);
  }
  return [...runs, added, removed, abridge([...same, ...ending.reverse()], 4, 1, 3)].flat();
}

/** @param {string} [message] the script's own, which takes the place of the heading */
function describeDifference(actual, expected, operator, message) {
  const [ours, theirs] = [show(actual), show(expected)];
  const areObjects = isObject(actual) && isObject(expected);
  if (ours === theirs) return message ?? `Values have same structure but are not reference-equal:\n\n${ours}\n`;
  const heading =
    message ??
    (areObjects && operator === 'strictEqual'
      ? 'Expected "actual" to be reference-equal to "expected":'
      : HEADINGS[operator]);
  if (!isObject(actual) && !isObject(expected) && ours.length + theirs.length <= MAX_SHORT)
    return `${heading}\n\n${ours} !== ${theirs}\n`;
  const lines = diff(ours.split('\n'), theirs.split('\n'));
  const column =
    lines.length === 2 && ours.length + theirs.length < 80
      ? [...ours].findIndex((letter, index) => letter !== theirs[index])
      : 0;
  const caret = column > 2 ? `\n  ${' '.repeat(column)}^` : '';
  return `${heading}\n+ actual - expected${lines.includes('...') ? ' ... Lines skipped' : ''}\n\n${lines.join('\n')}${caret}`;
}

function describe({ actual, expected, operator, message }) {
  if (operator === 'strictEqual' || operator === 'deepStrictEqual')
    return describeDifference(actual, expected, operator, message);
  if (message !== undefined) return message;
  if (operator === 'deepEqual') {
    return `Expected values to be loosely deep-equal:\n\n${show(actual)}\n\nshould loosely deep-equal\n\n${show(expected)}`;
  }
  const shown = show(actual);
  if (operator in HEADINGS)
    return `${HEADINGS[operator]}${shown.length > 5 ? '\n\n' : ' '}${shown}${shown.includes('\n') ? '\n' : ''}`;
  return `${shown} ${operator} ${show(expected)}`;
}

exports.describeDifference = describeDifference;

exports.AssertionError = class AssertionError extends Error {
  /** @param {{ message?: string, actual?: unknown, expected?: unknown, operator?: string }} facts */
  constructor(facts) {
    super(describe(facts));
    const { actual, expected, operator, isGenerated = facts.message === undefined } = facts;
    Object.assign(this, { generatedMessage: isGenerated, code: 'ERR_ASSERTION', actual, expected, operator });
    Object.defineProperty(this, 'name', { value: 'AssertionError', writable: true, configurable: true });
    this.stack = this.stack.replace('AssertionError', 'AssertionError [ERR_ASSERTION]');
  }

  toString() {
    return `${this.name} [${this.code}]: ${this.message}`;
  }
};
