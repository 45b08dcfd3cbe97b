// The reading half of web streams, which is what the bodies of `fetch` need.

exports.ReadableStream = class ReadableStream {
  #source;
  #controller;
  #started;
  #queue = [];
  #ending;
  #wake;
  locked = false;

  /** @param {Iterable<unknown> | AsyncIterable<unknown>} items */
  static from(items) {
    const iterator = (items[Symbol.asyncIterator] ?? items[Symbol.iterator]).call(items);
    return new ReadableStream({
      async pull(controller) {
        const { done, value } = await iterator.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
      cancel: () => iterator.return?.(),
    });
  }

  /** @param {{ start?: Function, pull?: Function, cancel?: Function }} [source] */
  constructor(source = {}) {
    const end = (ending) => ((this.#ending ??= ending), this.#wake?.());
    this.#source = source;
    this.#controller = {
      enqueue: (chunk) => (this.#queue.push(chunk), this.#wake?.()),
      close: () => end({}),
      error: (error) => end({ error }),
    };
    this.#started = Promise.resolve(source.start?.(this.#controller)).catch(this.#controller.error);
  }

  async #read() {
    await this.#started;
    while (this.#queue.length === 0 && !this.#ending) {
      const woken = new Promise((resolve) => (this.#wake = resolve));
      await Promise.try(() => this.#source.pull?.(this.#controller)).catch(this.#controller.error);
      await woken;
    }
    if (this.#ending && 'error' in this.#ending) throw this.#ending.error;
    return this.#queue.length > 0 ? { value: this.#queue.shift(), done: false } : { value: undefined, done: true };
  }

  getReader() {
    if (this.locked) throw new TypeError('Invalid state: ReadableStream is locked');
    this.locked = true;
    return { read: () => this.#read(), cancel: (reason) => this.cancel(reason), releaseLock: () => void (this.locked = false) };
  }

  async cancel(reason) {
    this.#queue = [];
    if (!this.#ending) await (this.#controller.close(), this.#source.cancel?.(reason));
  }

  pipeThrough() {
    throw require('internal/errors').unsupported('Piping a web stream', 'use for await, or Readable.fromWeb from node:stream');
  }

  pipeTo() {
    this.pipeThrough();
  }

  [Symbol.asyncIterator]() {
    const { read, cancel } = this.getReader();
    return { next: read, return: () => cancel().then(() => ({ done: true })) };
  }
};
