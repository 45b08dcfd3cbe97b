// `EventTarget`, and the abort signals that are built on it.

const STOPPED = Symbol('stopped');

class Event {
  defaultPrevented = false;

  constructor(type, { bubbles = false, cancelable = false } = {}) {
    Object.assign(this, {
      type,
      bubbles,
      cancelable,
      target: null,
      timeStamp: require('perf_hooks').performance.now(),
    });
  }

  preventDefault() {
    this.defaultPrevented ||= this.cancelable;
  }

  stopPropagation() {}

  stopImmediatePropagation() {
    this[STOPPED] = true;
  }
}

class CustomEvent extends Event {
  constructor(type, options) {
    super(type, options);
    this.detail = options?.detail ?? null;
  }
}

class EventTarget {
  /** For each type, its listeners and whether each is for one event only. */
  #listeners = new Map();

  addEventListener(type, listener, options) {
    if (!this.#listeners.has(type)) this.#listeners.set(type, new Map());
    this.#listeners.get(type).set(listener, Boolean(options?.once));
    options?.signal?.addEventListener('abort', () => this.removeEventListener(type, listener));
  }

  removeEventListener(type, listener) {
    this.#listeners.get(type)?.delete(listener);
  }

  dispatchEvent(event) {
    event.target = event.currentTarget = this;
    for (const [listener, isOnce] of [...(this.#listeners.get(event.type) ?? [])]) {
      if (event[STOPPED]) break;
      if (isOnce) this.removeEventListener(event.type, listener);
      if (typeof listener === 'function') listener.call(this, event);
      else listener?.handleEvent(event);
    }
    return !event.defaultPrevented;
  }
}

let abort;

class AbortSignal extends EventTarget {
  #reason;
  onabort = null;

  static {
    abort = (signal, reason = new DOMException('This operation was aborted', 'AbortError')) => {
      if (signal.aborted) return signal;
      signal.#reason = reason;
      const event = new Event('abort');
      signal.onabort?.(event);
      signal.dispatchEvent(event);
      return signal;
    };
  }

  static abort(reason) {
    return abort(new AbortSignal(), reason);
  }

  static timeout(delay) {
    const signal = new AbortSignal();
    const expire = () => abort(signal, new DOMException('The operation was aborted due to timeout', 'TimeoutError'));
    require('timers').setTimeout(expire, delay).unref();
    return signal;
  }

  static any(sources) {
    const signal = new AbortSignal();
    for (const source of sources) {
      if (source.aborted) return abort(signal, source.reason);
      source.addEventListener('abort', () => abort(signal, source.reason));
    }
    return signal;
  }

  get aborted() {
    return this.#reason !== undefined;
  }

  get reason() {
    return this.#reason;
  }

  throwIfAborted() {
    if (this.aborted) throw this.#reason;
  }

  [Symbol.for('nodejs.util.inspect.custom')]() {
    return `AbortSignal { aborted: ${this.aborted} }`;
  }
}

class AbortController {
  signal = new AbortSignal();

  abort(reason) {
    abort(this.signal, reason);
  }
}

module.exports = { AbortController, AbortSignal, CustomEvent, Event, EventTarget };
