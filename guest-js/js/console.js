const { makeConsole } = require('internal/console');

class Console {
  /** @param {object} out a stream, or `{ stdout, stderr }` @param {object} [err] */
  constructor(out, err) {
    const { stdout, stderr = stdout } = out.write ? { stdout: out, stderr: err } : out;
    const { print, methods } = makeConsole((to, line) => (to === 1 ? stdout : stderr).write(`${line}\n`), () => {});
    const [log, error] = [1, 2].map((descriptor) => (...values) => print(descriptor, values));
    Object.assign(this, methods, { log, info: log, debug: log, warn: error, error });
  }
}

module.exports = Object.assign(console, { Console });
