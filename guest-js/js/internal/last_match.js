// `RegExp.$1` and its kin. Keeping them slows every match, so it starts only once some code mentions them.

const { exec } = RegExp.prototype;
let last;

/** Loading the module is the work. */
exports.keep = () => {};

Object.defineProperty(RegExp.prototype, 'exec', {
  value(text) {
    const match = exec.call(this, text);
    last = match ?? last;
    return match;
  },
});

const define = (name, read) =>
  Object.defineProperty(RegExp, name, { get: () => (last && read()) ?? '', configurable: true });
for (let group = 1; group <= 9; group++) define(`$${group}`, () => last[group]);
define('lastMatch', () => last[0]);
define('leftContext', () => last.input.slice(0, last.index));
define('rightContext', () => last.input.slice(last.index + last[0].length));
