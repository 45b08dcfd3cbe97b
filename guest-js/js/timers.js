const { addTimer, removeTimer, refTimer, addImmediate } = native('schedule');

const MAX_DELAY = 2 ** 31 - 1;

/** Timers that a script has turned into numbers. */
const numbered = new Map();
let lastNumber = 0;

function expectCallback(callback) {
  if (typeof callback !== 'function') require('internal/errors').expectType(callback, 'function', 'callback');
}

class Timeout {
  #id;
  #number;
  #delay;
  #fire;
  #hasRef = true;
  #isClosed = false;

  constructor(callback, delay, args, repeats) {
    expectCallback(callback);
    this.#delay = delay >= 1 && delay <= MAX_DELAY ? Math.trunc(delay) : 1;
    this.#fire = () => {
      const id = this.#id;
      try {
        callback.apply(this, args);
      } finally {
        if (id === this.#id && repeats) this.refresh();
        else if (id === this.#id) numbered.delete(this.#number);
      }
    };
    this.refresh();
  }

  refresh() {
    if (this.#isClosed) return this;
    if (this.#id !== undefined) removeTimer(this.#id);
    this.#id = addTimer(this.#fire, this.#delay);
    return this.#hasRef ? this : this.unref();
  }

  ref() {
    refTimer(this.#id, (this.#hasRef = true));
    return this;
  }

  unref() {
    refTimer(this.#id, (this.#hasRef = false));
    return this;
  }

  hasRef() {
    return this.#hasRef;
  }

  close() {
    this.#isClosed = true;
    removeTimer(this.#id);
    numbered.delete(this.#number);
    return this;
  }

  [Symbol.toPrimitive]() {
    numbered.set((this.#number ??= ++lastNumber), this);
    return this.#number;
  }
}

class Immediate {
  #callback;

  constructor(callback, args) {
    expectCallback(callback);
    this.#callback = callback;
    addImmediate(() => void this.#callback?.apply(this, args));
  }

  close() {
    this.#callback = undefined;
  }

  ref() {
    return this;
  }

  unref() {
    return this;
  }

  hasRef() {
    return true;
  }
}

/** @param {Timeout | number} [timer] */
function clearTimeout(timer) {
  (timer instanceof Timeout ? timer : numbered.get(Number(timer)))?.close();
}

module.exports = {
  setTimeout: (callback, delay, ...args) => new Timeout(callback, delay, args, false),
  setInterval: (callback, delay, ...args) => new Timeout(callback, delay, args, true),
  setImmediate: (callback, ...args) => new Immediate(callback, args),
  clearTimeout,
  clearInterval: clearTimeout,
  clearImmediate: (immediate) => void immediate?.close?.(),
  get promises() {
    return require('timers/promises');
  },
};

for (const name of ['setTimeout', 'setImmediate']) {
  const get = () => require('timers/promises')[name];
  Object.defineProperty(module.exports[name], Symbol.for('nodejs.util.promisify.custom'), { get });
}
