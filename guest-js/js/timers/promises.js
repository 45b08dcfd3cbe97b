const timers = require('timers');
const { aborted } = require('internal/errors');

function wait(start, value, { signal, ref = true } = {}) {
  return new Promise((resolve, reject) => {
    if (signal?.aborted) return reject(aborted(signal));
    const abort = () => (timer.close(), reject(aborted(signal)));
    const timer = start(() => (signal?.removeEventListener('abort', abort), resolve(value)));
    if (!ref) timer.unref();
    signal?.addEventListener('abort', abort, { once: true });
  });
}

/** @param {number} [delay] @param {unknown} [value] @param {{ signal?: AbortSignal, ref?: boolean }} [options] */
const setTimeout = (delay, value, options) => wait((done) => timers.setTimeout(done, delay), value, options);
const setImmediate = (value, options) => wait(timers.setImmediate, value, options);

async function* setInterval(delay, value, options) {
  for (;;) yield await setTimeout(delay, value, options);
}

const scheduler = { wait: (delay, options) => setTimeout(delay, undefined, options), yield: () => setImmediate() };

module.exports = { setTimeout, setImmediate, setInterval, scheduler };
