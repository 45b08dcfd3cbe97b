// Finds what is wrong with what `JSON.parse` or `JSON.stringify` refused, and says it as V8 does.

const CONTEXT = 10;
const CLOSERS = { '{': '}', '[': ']' };

class Scanner {
  at = 0;

  constructor(text) {
    this.text = text;
  }

  skip(pattern) {
    pattern.lastIndex = this.at;
    const isFound = pattern.test(this.text);
    if (isFound) this.at = pattern.lastIndex;
    return isFound;
  }

  peek() {
    this.skip(/[ \t\r\n]*/y);
    return this.text[this.at];
  }

  fail(problem) {
    throw `${problem} in JSON at position ${this.at}`;
  }

  unexpected() {
    const { text, at } = this;
    if (at >= text.length) throw 'Unexpected end of JSON input';
    if (['undefined', 'NaN', 'Infinity', '[object Object]'].includes(text)) throw `"${text}" is not valid JSON`;
    if (text[at] === '"') this.fail('Unexpected string');
    if (/[-\d]/.test(text[at])) this.fail('Unexpected number');
    let shown = `"${text}"`;
    if (text.length > 2 * CONTEXT) {
      const [before, after] = [at < CONTEXT ? '' : '...', at < text.length - CONTEXT ? '...' : ''];
      shown = `${before}"${text.slice(Math.max(0, at - CONTEXT), at + CONTEXT)}"${after}`;
    }
    throw `Unexpected token '${text[at]}', ${shown} is not valid JSON`;
  }

  string() {
    this.at++;
    while (this.skip(/[^"\\\0-\x1f]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}/y));
    if (this.skip(/"/y)) return;
    if (this.at >= this.text.length) this.fail('Unterminated string');
    if (this.skip(/\\u[\da-fA-F]*/y)) this.fail('Bad Unicode escape');
    this.fail(this.skip(/\\/y) ? 'Bad escaped character' : 'Bad control character in string literal');
  }

  number() {
    this.skip(/-/y);
    if (this.skip(/0(?=\d)/y)) this.unexpected();
    if (!this.skip(/\d+/y)) this.fail('No number after minus sign');
    if (this.skip(/\./y) && !this.skip(/\d+/y)) this.fail('Unterminated fractional number');
    if (this.skip(/[eE][-+]?/y) && !this.skip(/\d+/y)) this.fail('Exponent part is missing a number');
  }

  scalar(first) {
    if (first === '"') return this.string();
    if (/[-\d]/.test(first ?? '')) return this.number();
    for (const letter of { t: 'true', f: 'false', n: 'null' }[first] ?? this.unexpected()) {
      if (this.text[this.at] !== letter) this.unexpected();
      this.at++;
    }
  }

  key(isFirst) {
    if (this.peek() !== '"')
      this.fail(isFirst ? "Expected property name or '}'" : 'Expected double-quoted property name');
    this.string();
    if (this.peek() !== ':') return isFirst ? this.fail("Expected ':' after property name") : this.unexpected();
    this.at++;
  }

  /** Throws the message for the first fault. */
  scan() {
    const open = [];
    do {
      const first = this.peek();
      if (first in CLOSERS) {
        this.at++;
        open.push(CLOSERS[first]);
        if (this.peek() !== CLOSERS[first]) {
          if (first === '{') this.key(true);
          continue;
        }
      } else {
        this.scalar(first);
      }
      for (; open.length > 0 && this.peek() === open.at(-1); this.at++) open.pop();
      if (open.length > 0) this.separator(open.at(-1));
    } while (open.length > 0);
    if (this.peek() !== undefined) throw `Unexpected non-whitespace character after JSON at position ${this.at}`;
  }

  separator(closer) {
    const item = closer === '}' ? 'property value' : 'array element';
    if (!this.skip(/,/y)) this.fail(`Expected ',' or '${closer}' after ${item}`);
    if (closer === '}') this.key(false);
  }
}

/** @param {unknown} error what `JSON.parse` threw @param {unknown} text */
exports.reword = (error, text) => {
  if (!(error instanceof SyntaxError)) return error;
  try {
    new Scanner(`${text}`).scan();
  } catch (message) {
    if (typeof message === 'string') return new SyntaxError(message);
  }
  return error;
};

/** The `[key, object]` steps of the first cycle in `value`, which begin and end with the same object. */
function findCycle(value, replacer) {
  const path = [];
  let cycle;
  function follow(key, item) {
    if (Array.isArray(replacer) && path.length > 0 && !Array.isArray(this) && !replacer.includes(key)) return undefined;
    if (cycle || typeof item !== 'object' || item === null) return undefined;
    while (path.length > 0 && path.at(-1)[1] !== this) path.pop();
    const start = path.findIndex(([, object]) => object === item);
    path.push([Array.isArray(this) ? `index ${key}` : key ? `property '${key}'` : '<anonymous>', item]);
    if (start >= 0) cycle = path.slice(start);
    return cycle ? undefined : item;
  }
  require('internal/bootstrap').stringify(value, follow);
  return cycle;
}

/** Adds the way round the cycle, unless that would mean calling the script's replacer again. */
exports.traceCycle = (error, value, replacer) => {
  const isCycle = error.message === 'Converting circular structure to JSON' && typeof replacer !== 'function';
  const cycle = isCycle && findCycle(value, replacer);
  if (!cycle) return error;
  const { constructorName } = require('internal/inspect/shapes');
  const kindOf = (object) => `object with constructor '${constructorName(object) ?? 'Object'}'`;
  const steps = cycle.slice(1, -1).map(([key, object]) => `|     ${key} -> ${kindOf(object)}`);
  if (steps.length > 3) steps.splice(2, steps.length - 3, '|     ...');
  const lines = [`--> starting at ${kindOf(cycle[0][1])}`, ...steps, `--- ${cycle.at(-1)[0]} closes the circle`];
  error.message = [error.message, ...lines].join('\n    ');
  return error;
};
