// The only JavaScript that every script needs. Whatever can wait for its first use belongs elsewhere.

const groups = { __proto__: null };
const bind = (group) => (groups[group] ??= native(group));

const { load, printPlain, writeJson, describeError, random, hypot, parseDate, sortList, internals } = bind('bootstrap');

/** `isPlain` is true while the console may write straight to its descriptors. */
const shared = {
  isPlain: true,
  bind,
  parseJson: JSON.parse,
  captureStack: Error.captureStackTrace,
  internals: internals(),
  /** The script's `Error.prepareStackTrace`. The engine's is always ours. */
  prepareStackTrace: undefined,
  modules: { __proto__: null },
};
const { modules, parseJson } = shared;
const mainExports = {};
shared.mainExports = () => mainExports;
modules['internal/bootstrap'] = { exports: shared };

/** Loads a module of the library. @param {string} name */
function library(name) {
  let record = modules[name];
  if (record === undefined) {
    record = modules[name] = { exports: {} };
    try {
      const body = load(name);
      if (body) body(library, record, record.exports, bind);
      else record.exports = library('internal/minor').MAKERS[name]();
    } catch (error) {
      delete modules[name];
      throw error;
    }
  }
  return record.exports;
}

/** Replaces methods of `target`, or adds them, without making them enumerable. */
function install(target, methods) {
  for (const name in methods) {
    Object.defineProperty(target, name, { value: methods[name], writable: true, configurable: true });
  }
}

const printer =
  (descriptor) =>
  (...values) => {
    if (!shared.isPlain || !printPlain(descriptor, ...values)) library('internal/console').print(descriptor, values);
  };
const console = { log: printer(1), info: printer(1), debug: printer(1), warn: printer(2), error: printer(2) };
for (const name of [
  'assert',
  'clear',
  'count',
  'countReset',
  'dir',
  'group',
  'groupCollapsed',
  'groupEnd',
  'table',
  'time',
  'timeEnd',
  'timeLog',
  'trace',
]) {
  console[name] = (...values) => library('internal/console').methods[name](...values);
}
Object.defineProperty(console, 'Console', { get: () => library('internal/console').Console });
install(globalThis, { console });
shared.console = console;

Math.random = random;
Math.hypot = hypot;
Error.prepareStackTrace = describeError;
Object.defineProperty(Error, 'prepareStackTrace', {
  get: () => shared.prepareStackTrace,
  set: (prepare) => void (shared.prepareStackTrace = prepare),
  configurable: true,
});
install(Error, {
  captureStackTrace(target, above) {
    library('internal/stack').capture(target, above ?? Error.captureStackTrace);
  },
});

const stringify = (shared.stringify = JSON.stringify);
/** For a value whose `toJSON` has had its turn. */
shared.stringifyAsIs = (value, space) => stringify({ toJSON: () => value }, undefined, space);

install(JSON, {
  stringify(value, replacer, space) {
    const isPlain = (replacer === undefined || replacer === null) && (space === undefined || typeof space === 'number');
    try {
      return isPlain ? writeJson(value, space) : stringify(value, replacer, space);
    } catch (error) {
      throw error instanceof TypeError ? library('internal/json').traceCycle(error, value, replacer) : error;
    }
  },
  parse(text, reviver) {
    try {
      return parseJson(text, reviver);
    } catch (error) {
      throw library('internal/json').reword(error, text);
    }
  },
});

const { includes, sort, toSorted, toSpliced } = Array.prototype;
const { isArray } = Array;
/** The engine's own sort takes the rest, such as arrays with holes. */
const isPlainSort = (list, compare) =>
  typeof compare === 'function' && isArray(list) && list.length > 1 && !includes.call(list, undefined);
install(Array.prototype, {
  sort(compare) {
    return isPlainSort(this, compare) ? sortList(this, this.length, compare) : sort.call(this, compare);
  },
  toSorted(compare) {
    return isPlainSort(this, compare)
      ? sortList(toSpliced.call(this), this.length, compare)
      : toSorted.call(this, compare);
  },
});

/** `RegExp.$1` and its kin. `span` is given where the last match's groups start and end. */
function definePart(names, span) {
  function get() {
    const [text = '', ...offsets] = shared.internals.lastMatch();
    const [start = 0, end = 0] = span(offsets);
    return text.slice(start, end);
  }
  for (const name of names) Object.defineProperty(RegExp, name, { get, set() {}, configurable: true });
}
for (let group = 1; group <= 9; group++) definePart([`$${group}`], (offsets) => offsets.slice(2 * group));
definePart(['input', '$_'], () => [0, Infinity]);
definePart(['lastMatch', '$&'], (offsets) => offsets);
definePart(['lastParen', '$+'], (offsets) => offsets.slice(2).slice(-2));
definePart(['leftContext', '$`'], ([start]) => [0, start]);
definePart(['rightContext', "$'"], ([, end]) => [end, Infinity]);

const { any } = Promise;
install(Promise, {
  any(promises) {
    return any.call(this, promises).catch((error) => {
      throw error instanceof AggregateError ? new AggregateError(error.errors, 'All promises were rejected') : error;
    });
  },
});

const numberMethods = {
  toLocaleString(locales, options) {
    return library('internal/intl/number').toLocaleString(this, locales, options);
  },
};
install(Number.prototype, numberMethods);
install(BigInt.prototype, numberMethods);

let localeCompare;
const { toLowerCase, toUpperCase } = String.prototype;
const hasDotlessI = (locales) => /^(tr|az)\b/i.test([locales].flat()[0]);
install(String.prototype, {
  toLocaleLowerCase(locales) {
    return toLowerCase.call(hasDotlessI(locales) ? `${this}`.replaceAll('İ', 'i').replaceAll('I', 'ı') : this);
  },
  toLocaleUpperCase(locales) {
    return toUpperCase.call(hasDotlessI(locales) ? `${this}`.replaceAll('i', 'İ') : this);
  },
  localeCompare: shared.internals.makeLocaleCompare(function (other, locales, options) {
    return (localeCompare ??= library('internal/intl/collator').localeCompare)(`${this}`, `${other}`, locales, options);
  }),
});

// The engine finds a date in text that has none, such as `1,200`.
const ParsingDate = new Proxy(Date, {
  __proto__: null,
  construct: (Base, args, Kind) =>
    Reflect.construct(Base, args.length === 1 && typeof args[0] === 'string' ? [parseDate(args[0])] : args, Kind),
});
install(Date, { parse: (text) => parseDate(`${text}`) });
install(Date.prototype, { constructor: ParsingDate });
install(globalThis, { Date: ParsingDate });

const dateMethod = (parts) =>
  function (locales, options) {
    return library('internal/intl/date').toLocaleString(this, locales, options, parts);
  };
install(Date.prototype, {
  toLocaleString: dateMethod('all'),
  toLocaleDateString: dateMethod('date'),
  toLocaleTimeString: dateMethod('time'),
});
const { toString: dateToString, toTimeString } = Date.prototype;
const withZoneName = (text) => (text.endsWith('+0000') ? `${text} (Coordinated Universal Time)` : text);
install(Date.prototype, {
  toString() {
    return withZoneName(dateToString.call(this));
  },
  toTimeString() {
    return withZoneName(toTimeString.call(this));
  },
});

return library;
