// The `mock` of `node:test`.

const { coded } = require('internal/errors');

/** Undo the mocks that are in place, oldest first. */
const restorers = [];

function mockFunction(...given) {
  const [original = () => {}, first = original] = given.filter((each) => typeof each === 'function');
  const times = given.find((each) => typeof each === 'object')?.times;
  const [calls, once] = [[], new Map()];
  let implementation = first;
  function invoke(receiver, args, target) {
    const call = { arguments: args, error: undefined, result: undefined, target, this: receiver };
    const chosen = once.get(calls.length) ?? implementation;
    once.delete(calls.length);
    if (calls.push(call) === times) implementation = original;
    try {
      return (call.result = target ? (call.this = new chosen(...args)) : chosen.apply(receiver, args));
    } catch (error) {
      throw (call.error = error);
    }
  }
  const mock = {
    get calls() {
      return [...calls];
    },
    callCount: () => calls.length,
    mockImplementation: (replacement) => void (implementation = replacement),
    mockImplementationOnce: (replacement, index = calls.length) => void once.set(index, replacement),
    resetCalls: () => void calls.splice(0),
    restore: () => void (implementation = original),
  };
  return new Proxy(original, {
    apply: (_, receiver, args) => invoke(receiver, args),
    construct: (target, args) => invoke(undefined, args, target),
    get: (target, name) => (name === 'mock' ? mock : target[name]),
  });
}

/** @param {'value' | 'get' | 'set'} part */
const mocker =
  (part) =>
  (object, name, ...rest) => {
    let holder = object;
    while (holder && !Object.hasOwn(holder, name)) holder = Object.getPrototypeOf(holder);
    let old = holder && Object.getOwnPropertyDescriptor(holder, name);
    // The library has accessors where Node has plain methods.
    if (part === 'value' && old?.get) old = { value: object[name], writable: true, configurable: true };
    if (typeof old?.[part] !== 'function')
      throw coded(
        TypeError,
        'ERR_INVALID_ARG_VALUE',
        `The argument 'methodName' must be a method. Received ${old?.[part]}`,
      );
    const mocked = mockFunction(old[part], ...rest);
    const put = (made) =>
      part === 'value' && old.writable
        ? (object[name] = made)
        : Object.defineProperty(object, name, { ...old, [part]: made });
    put(mocked);
    restorers.push((mocked.mock.restore = () => void put(old[part])));
    return mocked;
  };

/** While timers are mocked: the time, what is waiting, and what undoes it all. */
let clock;

function running() {
  if (clock) return clock;
  throw coded(
    Error,
    'ERR_INVALID_STATE',
    'Invalid state: You should enable MockTimers first by calling the .enable function',
  );
}

class FakeTimer {
  ref() {
    return this;
  }

  unref() {
    return this;
  }
}

function fakeTimers({ waiting }) {
  const start = (callback, delay, args, period) => {
    const timer = Object.assign(new FakeTimer(), { due: clock.now + delay, period, run: () => callback(...args) });
    return (waiting.add(timer), timer);
  };
  const clear = (timer) => void waiting.delete(timer);
  const toDelay = (delay) => (delay >= 1 ? Number(delay) : 1);
  const Real = Date;
  const now = () => clock?.now ?? Real.now();
  return {
    setTimeout: {
      setTimeout: (callback, delay, ...args) => start(callback, Number(delay) || 0, args),
      clearTimeout: clear,
    },
    setInterval: {
      setInterval: (callback, delay, ...args) => start(callback, toDelay(delay), args, toDelay(delay)),
      clearInterval: clear,
    },
    setImmediate: { setImmediate: (callback, ...args) => start(callback, -1, args), clearImmediate: clear },
    Date: {
      Date: new Proxy(Real, {
        apply: () => new Real(now()).toString(),
        construct: (_, args, Kind) => Reflect.construct(Real, args.length > 0 ? args : [now()], Kind),
        get: (_, name) => (name === 'now' ? now : Real[name]),
      }),
    },
  };
}

const timers = {
  enable({ apis = ['setTimeout', 'setInterval', 'setImmediate', 'Date'], now = 0 } = {}) {
    if (clock) throw coded(Error, 'ERR_INVALID_STATE', 'Invalid state: MockTimers is already enabled!');
    const { undo } = (clock = { now: Number(now), waiting: new Set(), undo: [] });
    function replace(holder, name, fake) {
      const real = holder[name];
      undo.push(() => (holder[name] = real));
      holder[name] = fake;
    }
    const fakes = fakeTimers(clock);
    for (const [name, fake] of apis.flatMap((api) => Object.entries(fakes[api] ?? {}))) {
      replace(globalThis, name, fake);
      if (name !== 'Date') replace(require('timers'), name, fake);
      if (name === 'setTimeout')
        replace(
          require('timers/promises'),
          name,
          (delay, value) => new Promise((resolve) => fake(resolve, delay, value)),
        );
    }
    restorers.push(timers.reset);
  },
  tick(time = 1) {
    const own = running();
    own.now += time;
    while (clock === own) {
      const next = [...own.waiting].reduce((best, timer) => (best?.due <= timer.due ? best : timer), undefined);
      if (!(next?.due <= own.now)) break;
      if (next.period) next.due += next.period;
      else own.waiting.delete(next);
      next.run();
    }
  },
  runAll: () => timers.tick([...running().waiting].reduce((longest, { due }) => Math.max(longest, due - clock.now), 0)),
  setTime: (time) => void (running().now = time),
  reset() {
    clock?.undo.forEach((restore) => restore());
    clock = undefined;
  },
};

const restoreAll = () =>
  restorers
    .splice(0)
    .reverse()
    .forEach((restore) => restore());

exports.restorers = restorers;
exports.mock = {
  fn: mockFunction,
  method: mocker('value'),
  getter: mocker('get'),
  setter: mocker('set'),
  restoreAll,
  reset: restoreAll,
  timers,
};
