// All of the console but the printing of plain values.

const shared = require('internal/bootstrap');
const { inspect, formatValues } = require('internal/inspect/index');
const { printPlain } = native('bootstrap');

const NODE_DEPTH = inspect.defaultOptions.depth;

const now = () => native('system').monotonic();

function formatDuration(milliseconds) {
  return milliseconds >= 1000 ? `${(milliseconds / 1000).toFixed(3)}s` : `${Number(milliseconds.toFixed(3))}ms`;
}

/**
 * As in Node, most methods print through the `log` of `owner`, which a script may replace.
 * @param {object} owner @param {(descriptor: number, line: string) => void} writeLine @param {() => void} onGroup
 * @param {{ groupIndentation?: number, inspectOptions: () => object }} options
 */
function makeConsole(owner, writeLine, onGroup, { groupIndentation = 2, inspectOptions }) {
  const [counts, timers] = [new Map(), new Map()];
  let margin = '';

  function print(descriptor, values) {
    const text = formatValues(inspectOptions(), values);
    writeLine(descriptor, margin ? margin + text.replaceAll('\n', `\n${margin}`) : text);
  }

  function group(...label) {
    if (label.length > 0) owner.log(...label);
    margin += ' '.repeat(groupIndentation);
    onGroup();
  }

  function timeLog(label = 'default', ...values) {
    if (!timers.has(label)) return print(2, [`Warning: No such label '${label}' for console.timeLog()`]);
    owner.log('%s: %s', label, formatDuration(now() - timers.get(label)), ...values);
  }

  const methods = {
    group,
    groupCollapsed: group,
    groupEnd: () => void (margin = margin.slice(groupIndentation)),
    clear() {},
    assert(condition, ...values) {
      if (!condition)
        owner.warn(values.length > 0 ? `Assertion failed: ${values.shift()}` : 'Assertion failed', ...values);
    },
    count(label = 'default') {
      counts.set(`${label}`, (counts.get(`${label}`) ?? 0) + 1);
      owner.log(`${label}: ${counts.get(`${label}`)}`);
    },
    countReset: (label = 'default') => void counts.delete(`${label}`),
    dir: (value, options) => print(1, [inspect(value, { customInspect: false, ...options })]),
    table(data, columns) {
      owner.log(typeof data === 'object' && data !== null ? require('internal/table').render(data, columns) : data);
    },
    time: (label = 'default') => void timers.set(label, now()),
    timeLog,
    timeEnd(label = 'default') {
      timeLog(label);
      timers.delete(label);
    },
    trace: (...values) =>
      print(2, [Object.assign(new Error(formatValues(undefined, values)), { name: 'Trace' }).stack]),
  };
  return { print, methods };
}

function writeLine(descriptor, line) {
  const replaced = shared.modules['internal/stdio']?.exports.replaced[descriptor];
  if (replaced) replaced.write(`${line}\n`);
  else printPlain(descriptor, line);
}

class Console {
  /** @param {object} out a stream, or `{ stdout, stderr }` @param {object} [err] */
  constructor(out, err) {
    const {
      stdout,
      stderr = stdout,
      groupIndentation,
      inspectOptions,
      colorMode,
    } = out.write ? { stdout: out, stderr: err } : out;
    const { print, methods } = makeConsole(
      this,
      (to, line) => (to === 1 ? stdout : stderr).write(`${line}\n`),
      () => {},
      { groupIndentation, inspectOptions: () => ({ colors: colorMode === true, ...inspectOptions }) },
    );
    const [log, error] = [1, 2].map(
      (descriptor) =>
        (...values) =>
          print(descriptor, values),
    );
    Object.assign(this, methods, { log, info: log, debug: log, warn: error, error });
  }
}

/** A model that is shown `[Object]` in place of a tool's data needs another turn to see it. */
const DEEP = { depth: 12 };
let isCodeMode;

function inspectOptions() {
  isCodeMode ??= native('engine').mainScript().isWholeRun && native('host').hasTools();
  return isCodeMode && inspect.defaultOptions.depth === NODE_DEPTH ? DEEP : undefined;
}

module.exports = {
  ...makeConsole(shared.console, writeLine, () => (shared.isPlain = false), { inspectOptions }),
  Console,
};
