const errorMonitor = Symbol('events.errorMonitor');
const captureRejectionSymbol = Symbol.for('nodejs.rejection');
const [SHAPE_MODE, CAPTURES] = [Symbol('shapeMode'), Symbol('kCapture')];

/** A plain function, because older code inherits with `EventEmitter.call(this)`. Its fields are Node's, which show. */
function EventEmitter(options) {
  tableOf(this);
  this._maxListeners ??= undefined;
  this[SHAPE_MODE] = false;
  this[CAPTURES] = Boolean(options?.captureRejections ?? EventEmitter.captureRejections);
}

/** For each event, a listener or an array of several. The arrays are replaced, never changed. */
function tableOf(emitter) {
  if (!Object.hasOwn(emitter, '_events')) Object.assign(emitter, { _events: { __proto__: null }, _eventsCount: 0 });
  return emitter._events;
}

const { hasOwn } = Object;
const NONE = [];

function listenersOf(emitter, name) {
  const found = Object.hasOwn(emitter, '_events') ? emitter._events[name] : undefined;
  return typeof found === 'function' ? [found] : (found ?? NONE);
}

function store(emitter, name, listeners) {
  const table = tableOf(emitter);
  emitter._eventsCount += Number(listeners.length > 0) - Number(name in table);
  if (listeners.length === 0) delete table[name];
  else table[name] = listeners.length === 1 ? listeners[0] : listeners;
}

function add(emitter, name, listener, isFirst) {
  if (typeof listener !== 'function') require('internal/errors').expectType(listener, 'function', 'listener');
  if (tableOf(emitter).newListener) emitter.emit('newListener', name, listener.listener ?? listener);
  const others = listenersOf(emitter, name);
  store(emitter, name, isFirst ? [listener, ...others] : [...others, listener]);
  const limit = emitter._maxListeners ?? EventEmitter.defaultMaxListeners;
  if (limit > 0 && others.length === limit) warnOfLeak(emitter, name, limit);
  return emitter;
}

/** For each emitter, the events that it has warned of. */
const warned = new WeakMap();

function warnOfLeak(emitter, type, limit) {
  if (warned.get(emitter)?.has(type)) return;
  warned.set(emitter, (warned.get(emitter) ?? new Set()).add(type));
  const added = `${limit + 1} ${String(type)} listeners added to [${emitter.constructor?.name}]`;
  const advice = `MaxListeners is ${limit}. Use emitter.setMaxListeners() to increase limit`;
  const warning = new Error(`Possible EventEmitter memory leak detected. ${added}. ${advice}`);
  require('process').emitWarning(
    Object.assign(warning, { name: 'MaxListenersExceededWarning', emitter, type, count: limit + 1 }),
  );
}

function onlyOnce(emitter, name, listener) {
  if (typeof listener !== 'function') require('internal/errors').expectType(listener, 'function', 'listener');
  let hasRun = false;
  function onceWrapper(...args) {
    if (hasRun) return undefined;
    hasRun = true;
    emitter.removeListener(name, wrapper);
    return listener.apply(emitter, args);
  }
  const wrapper = Object.assign(onceWrapper.bind(), { listener });
  return wrapper;
}

function unhandled(error) {
  if (error instanceof Error) return error;
  const shown = error === undefined ? 'undefined' : require('internal/inspect/index').inspect(error);
  return require('internal/errors').coded(Error, 'ERR_UNHANDLED_ERROR', `Unhandled error. (${shown})`);
}

/** Turns the failure of an async listener into an `error` event. */
function capture(emitter, result, name, args) {
  if (name === 'error' || typeof result?.then !== 'function') return;
  const report = (error) =>
    emitter[captureRejectionSymbol]
      ? emitter[captureRejectionSymbol](error, name, ...args)
      : emitter.emit('error', error);
  result.then(undefined, (error) => native('schedule').addTick(() => report(error)));
}

Object.assign(EventEmitter.prototype, {
  on(name, listener) {
    return add(this, name, listener, false);
  },
  prependListener(name, listener) {
    return add(this, name, listener, true);
  },
  once(name, listener) {
    return this.on(name, onlyOnce(this, name, listener));
  },
  prependOnceListener(name, listener) {
    return this.prependListener(name, onlyOnce(this, name, listener));
  },
  removeListener(name, listener) {
    const listeners = listenersOf(this, name);
    const index = listeners.findLastIndex((each) => each === listener || each.listener === listener);
    if (index < 0) return this;
    store(this, name, listeners.toSpliced(index, 1));
    if (this._events.removeListener) this.emit('removeListener', name, listener.listener ?? listener);
    return this;
  },
  removeAllListeners(name) {
    for (const each of name === undefined ? this.eventNames() : [name]) {
      for (const listener of this.rawListeners(each).reverse()) this.removeListener(each, listener);
    }
    return this;
  },
  emit(name, ...args) {
    if (name === 'error') this.emit(errorMonitor, ...args);
    // One listener is the usual case, and needs no list.
    const only = this._events?.[name];
    if (typeof only === 'function' && !this[CAPTURES] && hasOwn(this, '_events')) return (only.apply(this, args), true);
    const listeners = listenersOf(this, name);
    if (listeners.length === 0) {
      if (name === 'error') throw unhandled(args[0]);
      return false;
    }
    for (let index = 0; index < listeners.length; index++) {
      const result = listeners[index].apply(this, args);
      if (result && this[CAPTURES]) capture(this, result, name, args);
    }
    return true;
  },
  rawListeners(name) {
    return [...listenersOf(this, name)];
  },
  listeners(name) {
    return this.rawListeners(name).map((each) => each.listener ?? each);
  },
  listenerCount(name) {
    return listenersOf(this, name).length;
  },
  eventNames() {
    return Reflect.ownKeys(tableOf(this));
  },
  setMaxListeners(count) {
    this._maxListeners = count;
    return this;
  },
  getMaxListeners() {
    return this._maxListeners ?? EventEmitter.defaultMaxListeners;
  },
});

/** Listens to an emitter or an `EventTarget`, and gives a function that stops listening. */
function listen(source, handlers, signal) {
  const [start, stop] = source.on ? ['on', 'removeListener'] : ['addEventListener', 'removeEventListener'];
  const abort = () => handlers.get('error')(require('internal/errors').aborted(signal));
  for (const [name, handler] of handlers) source[start](name, handler);
  signal?.addEventListener('abort', abort);
  if (signal?.aborted) queueMicrotask(abort);
  return () => {
    for (const [name, handler] of handlers) source[stop](name, handler);
    signal?.removeEventListener('abort', abort);
  };
}

/** @param {EventEmitter | EventTarget} source @param {string} name @returns {Promise<unknown[]>} */
function once(source, name, { signal } = {}) {
  return new Promise((resolve, reject) => {
    const handlers = new Map([
      ['error', (error) => (stop(), reject(error))],
      [name, (...args) => (stop(), resolve(args))],
    ]);
    const stop = listen(source, handlers, signal);
  });
}

/** @param {EventEmitter | EventTarget} source @param {string} name @returns {AsyncGenerator<unknown[]>} */
function on(source, name, { signal, close = [] } = {}) {
  let [queue, wake, ending] = [[]];
  const end = (outcome) => ((ending ??= outcome), wake?.());
  const handlers = new Map(close.map((closer) => [closer, () => end({})]));
  handlers.set('error', (error) => end({ error })).set(name, (...args) => (ending || queue.push(args), wake?.()));
  const stop = listen(source, handlers, signal);
  return (async function* () {
    try {
      while (queue.length > 0 || !ending) {
        if (queue.length === 0) await new Promise((resolve) => (wake = resolve));
        for (const args of queue.splice(0)) yield args;
      }
      if ('error' in ending) throw ending.error;
    } finally {
      stop();
    }
  })();
}

// The same functions, since a subclass may define either name by the other.
EventEmitter.prototype.addListener = EventEmitter.prototype.on;
EventEmitter.prototype.off = EventEmitter.prototype.removeListener;

module.exports = Object.assign(EventEmitter, {
  EventEmitter,
  captureRejections: false,
  captureRejectionSymbol,
  defaultMaxListeners: 10,
  errorMonitor,
  on,
  once,
  addAbortListener(signal, listener) {
    if (signal.aborted) queueMicrotask(listener);
    else signal.addEventListener('abort', listener, { once: true });
    return { [Symbol.dispose]: () => signal.removeEventListener('abort', listener) };
  },
  getEventListeners: (emitter, name) => emitter.listeners(name),
  getMaxListeners: (emitter) => emitter.getMaxListeners?.() ?? EventEmitter.defaultMaxListeners,
  listenerCount: (emitter, name) => emitter.listenerCount(name),
  setMaxListeners(count, ...emitters) {
    if (emitters.length === 0) EventEmitter.defaultMaxListeners = count;
    for (const emitter of emitters) emitter.setMaxListeners?.(count);
  },
});
