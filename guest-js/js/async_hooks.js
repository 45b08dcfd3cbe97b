// The engine carries the context, a map from each storage to its value, from a call to the callbacks that it sets up.

const { getAsyncContext, swapAsyncContext } = require('internal/bootstrap').internals;
const { unsupported } = require('internal/errors');

function within(context, work, self, args) {
  const outer = swapAsyncContext(context);
  try {
    return Reflect.apply(work, self, args);
  } finally {
    swapAsyncContext(outer);
  }
}

class AsyncLocalStorage {
  /** Replaced by `disable`, which leaves every context that has the old one without a value. */
  #key = {};

  static bind(work) {
    return AsyncResource.bind(work);
  }

  static snapshot() {
    return AsyncResource.bind((work, ...args) => work(...args));
  }

  #with(store) {
    return new Map(getAsyncContext()).set(this.#key, store);
  }

  getStore() {
    return getAsyncContext()?.get(this.#key);
  }

  run(store, work, ...args) {
    return within(this.#with(store), work, null, args);
  }

  exit(work, ...args) {
    return this.run(undefined, work, ...args);
  }

  enterWith(store) {
    swapAsyncContext(this.#with(store));
  }

  disable() {
    this.#key = {};
  }
}

class AsyncResource {
  #context = getAsyncContext();

  static bind(work, type, self) {
    return new AsyncResource().bind(work, self);
  }

  runInAsyncScope(work, self, ...args) {
    return within(this.#context, work, self, args);
  }

  bind(work, self) {
    const context = this.#context;
    function bound(...args) {
      return within(context, work, self ?? this, args);
    }
    return Object.defineProperty(bound, 'length', { value: work.length });
  }

  emitDestroy() {
    return this;
  }
}

const refusal = (name) => () => {
  throw unsupported(`async_hooks.${name}`, 'use AsyncLocalStorage');
};

module.exports = { AsyncLocalStorage, AsyncResource };
for (const name of ['createHook', 'executionAsyncId', 'executionAsyncResource', 'triggerAsyncId'])
  module.exports[name] = refusal(name);
