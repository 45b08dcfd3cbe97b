const { isDeepEqual, isDeepStrictEqual, isPartiallyEqual } = require('internal/equality');

const NOTHING = Symbol('nothing was thrown');

const inspect = (value) => require('internal/inspect/index').inspect(value);

function raise(message, facts, generated) {
  if (message instanceof Error) throw message;
  const { AssertionError } = require('internal/assertion');
  throw new AssertionError({ ...facts, message: message ?? generated, isGenerated: message === undefined });
}

/** The text of the `assert(...)` that is failing, if it is on one line. */
function failingCall() {
  const [, file, line, column] = /(\/.*):(\d+):(\d+)\)?$/m.exec(new Error().stack) ?? [];
  const text = require('internal/source').lineAt(file, Number(line));
  const rest = /[\w$.]*$/.exec(text.slice(Math.max(0, column - 80), column - 1))[0] + text.slice(column - 1);
  for (let index = rest.indexOf('('), depth = 0; index >= 0 && index < rest.length; index++) {
    depth += Number(rest[index] === '(') - Number(rest[index] === ')');
    if (depth === 0) return `The expression evaluated to a falsy value:\n\n  ${rest.slice(0, index + 1)}\n`;
  }
}

function ok(actual, message) {
  if (!actual) raise(message, { actual, expected: true, operator: '==' }, message ?? failingCall());
}

const comparer = (operator, holds) => (actual, expected, message) => {
  if (!holds(actual, expected)) raise(message, { actual, expected, operator });
};

const matcher = (operator, wanted, complaint) => (actual, expected, message) => {
  if (typeof actual === 'string' && expected.test(actual) === wanted) return;
  raise(
    message,
    { actual, expected, operator },
    `The input ${complaint} the regular expression ${expected}. Input:\n\n${inspect(actual)}\n`,
  );
};

class Comparison {}

/** Why `error` is not what was expected, if it is not. */
function mismatch(error, expected) {
  if (expected instanceof RegExp) {
    return expected.test(error)
      ? undefined
      : `The input did not match the regular expression ${expected}. Input:\n\n${inspect(`${error}`)}\n`;
  }
  if (typeof expected === 'function') {
    if (expected.prototype && error instanceof expected) return undefined;
    if (expected === Error || expected.prototype instanceof Error) {
      return `The error is expected to be an instance of "${expected.name}". Received "${error?.name}"\n\nError message:\n\n${error?.message}`;
    }
    const verdict = expected(error);
    if (verdict === true) return undefined;
    const name = expected.name ? `"${expected.name}" ` : '';
    return `The ${name}validation function is expected to return "true". Received ${inspect(verdict)}\n\nCaught error:\n\n${error}`;
  }
  const keys = [...Object.keys(expected ?? {}), ...(expected instanceof Error ? ['name', 'message'] : [])];
  const fits = (got, wanted) =>
    wanted instanceof RegExp && typeof got === 'string' ? wanted.test(got) : isDeepStrictEqual(got, wanted);
  if (keys.every((key) => fits(error?.[key], expected[key]))) return undefined;
  const [got, wanted] = [new Comparison(), new Comparison()];
  for (const key of keys) {
    if (key in Object(error)) got[key] = error[key];
    wanted[key] = fits(error?.[key], expected[key]) ? error?.[key] : expected[key];
  }
  return require('internal/assertion').describeDifference(got, wanted, 'deepStrictEqual');
}

function expectError(operator, noun, actual, expected, message) {
  if (typeof expected === 'string') [expected, message] = [undefined, expected];
  const facts = { actual: actual === NOTHING ? undefined : actual, expected, operator };
  if (actual === NOTHING) {
    raise(
      `Missing expected ${noun}${expected?.name ? ` (${expected.name})` : ''}${message ? `: ${message}` : '.'}`,
      facts,
    );
  }
  const reason = mismatch(actual, expected);
  if (reason) raise(message, facts, reason);
}

function expectNoError(operator, noun, actual, expected, message) {
  if (actual === NOTHING) return;
  if (typeof expected === 'string') [expected, message] = [undefined, expected];
  if (mismatch(actual, expected)) throw actual;
  raise(`Got unwanted ${noun}${message ? `: ${message}` : '.'}\nActual message: "${actual?.message}"`, {
    actual,
    expected,
    operator,
  });
}

function thrownBy(work) {
  require('internal/errors').expectType(work, 'function', 'fn');
  try {
    work();
    return NOTHING;
  } catch (error) {
    return error;
  }
}

const rejectionOf = (work) =>
  (typeof work === 'function' ? work() : work).then(
    () => NOTHING,
    (error) => error,
  );
const looseEqual = (a, b) => a == b || Object.is(a, b);

const loose = {
  AssertionError: require('internal/assertion').AssertionError,
  ok,
  fail: (message) => raise(message, { operator: 'fail' }, 'Failed'),
  equal: comparer('==', looseEqual),
  notEqual: comparer('!=', (a, b) => !looseEqual(a, b)),
  strictEqual: comparer('strictEqual', Object.is),
  notStrictEqual: comparer('notStrictEqual', (a, b) => !Object.is(a, b)),
  deepEqual: comparer('deepEqual', isDeepEqual),
  notDeepEqual: comparer('notDeepEqual', (a, b) => !isDeepEqual(a, b)),
  deepStrictEqual: comparer('deepStrictEqual', isDeepStrictEqual),
  notDeepStrictEqual: comparer('notDeepStrictEqual', (a, b) => !isDeepStrictEqual(a, b)),
  partialDeepStrictEqual(actual, expected, message) {
    if (isPartiallyEqual(actual, expected)) return;
    const difference = require('internal/assertion').describeDifference(actual, expected, 'deepStrictEqual');
    raise(message, { actual, expected, operator: 'partialDeepStrictEqual' }, difference);
  },
  match: matcher('match', true, 'did not match'),
  doesNotMatch: matcher('doesNotMatch', false, 'was expected to not match'),
  throws: (work, ...rest) => expectError('throws', 'exception', thrownBy(work), ...rest),
  doesNotThrow: (work, ...rest) => expectNoError('doesNotThrow', 'exception', thrownBy(work), ...rest),
  rejects: async (work, ...rest) => expectError('rejects', 'rejection', await rejectionOf(work), ...rest),
  doesNotReject: async (work, ...rest) => expectNoError('doesNotReject', 'rejection', await rejectionOf(work), ...rest),
  ifError(actual) {
    if (actual === null || actual === undefined) return;
    raise(`ifError got unwanted exception: ${actual.message ?? inspect(actual)}`, {
      actual,
      expected: null,
      operator: 'ifError',
    });
  },
};

const strict = Object.assign((...args) => ok(...args), loose, {
  equal: loose.strictEqual,
  notEqual: loose.notStrictEqual,
  deepEqual: loose.deepStrictEqual,
  notDeepEqual: loose.notDeepStrictEqual,
});
strict.strict = strict;

module.exports = Object.assign(ok, loose, { strict });
