// `MessageChannel`, within one script. An open port does not keep the process alive.

const { structuredClone } = require('internal/web/clone');
const { Event, EventTarget } = require('internal/web/events');
const { addImmediate } = native('schedule');

let pair;

class MessagePort extends EventTarget {
  #other;
  #queue = [];
  #wrappers = new Map();
  #onmessage = null;
  #isStarted = false;

  static {
    pair = (first, second) => ([first.#other, second.#other] = [second, first]);
  }

  postMessage(value) {
    const [data, other] = [structuredClone(value), this.#other];
    if (other) other.#receive(Object.assign(new Event('message'), { data }));
  }

  #receive(event) {
    if (this.#isStarted) addImmediate(() => this.dispatchEvent(event));
    else this.#queue.push(event);
  }

  start() {
    this.#isStarted = true;
    for (const event of this.#queue.splice(0)) this.#receive(event);
  }

  close() {
    if (!this.#other) return;
    for (const port of [this, this.#other]) {
      port.#other = undefined;
      addImmediate(() => port.dispatchEvent(new Event('close')));
    }
  }

  addEventListener(type, listener, options) {
    super.addEventListener(type, listener, options);
    if (type === 'message') this.start();
  }

  get onmessage() {
    return this.#onmessage;
  }

  set onmessage(listener) {
    this.removeEventListener('message', this.#onmessage);
    this.addEventListener('message', (this.#onmessage = listener));
  }

  on(type, listener, options) {
    if (!this.#wrappers.has(listener)) this.#wrappers.set(listener, (event) => listener.call(this, event.data));
    this.addEventListener(type, this.#wrappers.get(listener), options);
    return this;
  }

  once(type, listener) {
    return this.on(type, listener, { once: true });
  }

  removeListener(type, listener) {
    this.removeEventListener(type, this.#wrappers.get(listener));
    return this;
  }

  off(type, listener) {
    return this.removeListener(type, listener);
  }

  ref() {}

  unref() {}
}

class MessageChannel {
  port1 = new MessagePort();
  port2 = new MessagePort();

  constructor() {
    pair(this.port1, this.port2);
  }
}

module.exports = { MessageChannel, MessagePort };
