const { expectType } = require('internal/errors');

const channels = new Map();

class Channel {
  #subscribers = [];
  /** Each AsyncLocalStorage, with what makes its value from a message. */
  #stores = new Map();

  constructor(name) {
    this.name = name;
  }

  get hasSubscribers() {
    return this.#subscribers.length > 0 || this.#stores.size > 0;
  }

  subscribe(subscriber) {
    this.#subscribers = [...this.#subscribers, expectType(subscriber, 'function', 'subscription')];
  }

  unsubscribe(subscriber) {
    const index = this.#subscribers.indexOf(subscriber);
    if (index >= 0) this.#subscribers = this.#subscribers.toSpliced(index, 1);
    return index >= 0;
  }

  bindStore(store, transform = (message) => message) {
    this.#stores.set(store, transform);
  }

  unbindStore(store) {
    return this.#stores.delete(store);
  }

  runStores(message, work, self, ...args) {
    const innermost = () => (this.publish(message), Reflect.apply(work, self, args));
    return [...this.#stores].reduce(
      (inner, [store, transform]) =>
        () =>
          store.run(transform(message), inner),
      innermost,
    )();
  }

  /** A subscriber's error is uncaught, and does not reach the publisher. */
  publish(message) {
    for (const subscriber of this.#subscribers) {
      try {
        subscriber(message, this.name);
      } catch (error) {
        native('schedule').addTick(() => {
          throw error;
        });
      }
    }
  }
}

const channel = (name) => channels.get(name) ?? channels.set(name, new Channel(name)).get(name);

const STAGES = ['start', 'end', 'asyncStart', 'asyncEnd', 'error'];

class TracingChannel {
  /** @param {string | object} source a name, or a channel for each stage */
  constructor(source) {
    for (const stage of STAGES)
      this[stage] = typeof source === 'string' ? channel(`tracing:${source}:${stage}`) : source[stage];
  }

  get hasSubscribers() {
    return STAGES.some((stage) => this[stage].hasSubscribers);
  }

  subscribe(handlers) {
    for (const stage of STAGES) if (handlers[stage]) this[stage].subscribe(handlers[stage]);
  }

  unsubscribe(handlers) {
    return STAGES.map((stage) => !handlers[stage] || this[stage].unsubscribe(handlers[stage])).every(Boolean);
  }

  #trace(context, work) {
    return this.start.runStores(context, () => {
      try {
        return work();
      } catch (error) {
        this.error.publish(Object.assign(context, { error }));
        throw error;
      } finally {
        this.end.publish(context);
      }
    });
  }

  /** Tells of an outcome that came later, and calls `then` within it. */
  #settle(context, outcome, then) {
    Object.assign(context, outcome);
    if ('error' in outcome) this.error.publish(context);
    try {
      return this.asyncStart.runStores(context, then);
    } finally {
      this.asyncEnd.publish(context);
    }
  }

  traceSync(work, context = {}, self = undefined, ...args) {
    return this.#trace(context, () => (context.result = work.apply(self, args)));
  }

  tracePromise(work, context = {}, self = undefined, ...args) {
    const resolve = (result) => this.#settle(context, { result }, () => result);
    const reject = (error) => this.#settle(context, { error }, () => Promise.reject(error));
    return this.#trace(context, () => Promise.resolve(work.apply(self, args)).then(resolve, reject));
  }

  traceCallback(work, position = -1, context = {}, self = undefined, ...args) {
    const traced = (error, ...values) =>
      this.#settle(context, error ? { error } : { result: values[0] }, () => args.at(position)(error, ...values));
    return this.#trace(context, () => work.apply(self, args.with(position, traced)));
  }
}

module.exports = {
  tracingChannel: (source) => new TracingChannel(source),
  Channel,
  channel,
  hasSubscribers: (name) => channel(name).hasSubscribers,
  subscribe: (name, subscriber) => channel(name).subscribe(subscriber),
  unsubscribe: (name, subscriber) => channel(name).unsubscribe(subscriber),
};
