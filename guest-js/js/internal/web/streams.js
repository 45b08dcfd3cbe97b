// Web streams, as far as reading and converting the bodies of `fetch` needs them.

class ReadableStream {
  #source;
  #controller;
  #started;
  #queue = [];
  #ending;
  #wake;
  locked = false;

  /** @param {Iterable<unknown> | AsyncIterable<unknown>} items */
  static from(items, type = undefined) {
    const iterator = (items[Symbol.asyncIterator] ?? items[Symbol.iterator]).call(items);
    return new ReadableStream({
      type,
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
    if (this.locked)
      throw require('internal/errors').coded(TypeError, 'ERR_INVALID_STATE', 'Invalid state: ReadableStream is locked');
    this.locked = true;
    return {
      read: () => this.#read(),
      cancel: (reason) => this.cancel(reason),
      releaseLock: () => void (this.locked = false),
    };
  }

  async cancel(reason) {
    this.#queue = [];
    if (!this.#ending) await (this.#controller.close(), this.#source.cancel?.(reason));
  }

  tee() {
    const [reader, branches] = [this.getReader(), []];
    let reading;
    const share = ({ done, value }) => {
      reading = undefined;
      for (const branch of branches) done ? branch.close() : branch.enqueue(value);
    };
    const fail = (error) => branches.forEach((branch) => branch.error(error));
    const source = {
      start: (branch) => branches.push(branch),
      pull: () => (reading ??= reader.read().then(share, fail)),
    };
    return [new ReadableStream(source), new ReadableStream(source)];
  }

  values() {
    return this[Symbol.asyncIterator]();
  }

  [Symbol.for('nodejs.util.inspect.custom')](depth, options, inspect) {
    const state = !this.#ending || this.#queue.length > 0 ? 'readable' : 'error' in this.#ending ? 'errored' : 'closed';
    return `ReadableStream ${inspect({ locked: this.locked, state, supportsBYOB: this.#source.type === 'bytes' }, options)}`;
  }

  pipeThrough({ writable, readable }) {
    this.pipeTo(writable).catch(() => {});
    return readable;
  }

  async pipeTo(target) {
    const writer = target.getWriter();
    try {
      for await (const chunk of this) await writer.write(chunk);
    } catch (error) {
      await writer.abort(error);
      throw error;
    }
    await writer.close();
  }

  [Symbol.asyncIterator]() {
    const { read, cancel } = this.getReader();
    const iterator = {
      next: read,
      return: () => cancel().then(() => ({ done: true })),
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}

class WritableStream {
  #sink;
  #last;

  /** @param {{ start?: Function, write?: Function, close?: Function, abort?: Function }} [sink] */
  constructor(sink = {}) {
    this.#sink = sink;
    this.#last = Promise.resolve(sink.start?.());
  }

  getWriter() {
    const inTurn = (name) => (value) => (this.#last = this.#last.then(() => this.#sink[name]?.(value)));
    const abort = async (reason) => this.#sink.abort?.(reason);
    return { write: inTurn('write'), close: inTurn('close'), abort, ready: Promise.resolve(), releaseLock() {} };
  }
}

class TransformStream {
  /** @param {{ start?: Function, transform?: Function, flush?: Function }} [transformer] */
  constructor(transformer = {}) {
    let output;
    this.readable = new ReadableStream({ start: (controller) => void (output = controller) });
    this.writable = new WritableStream({
      start: () => transformer.start?.(output),
      write: (chunk) => (transformer.transform ? transformer.transform(chunk, output) : output.enqueue(chunk)),
      close: () => Promise.try(() => transformer.flush?.(output)).then(output.close, output.error),
      abort: output.error,
    });
  }
}

class TextDecoderStream extends TransformStream {
  constructor(...args) {
    const decoder = new (require('internal/web/text').TextDecoder)(...args);
    const give = (output, text) => text && output.enqueue(text);
    super({
      transform: (chunk, output) => give(output, decoder.decode(chunk, { stream: true })),
      flush: (output) => give(output, decoder.decode()),
    });
  }
}

class TextEncoderStream extends TransformStream {
  constructor() {
    super({ transform: (text, output) => output.enqueue(require('internal/bytes').toBytes(`${text}`)) });
  }
}

const ZLIB_NAMES = {
  __proto__: null,
  gzip: ['gzip', 'gunzip'],
  deflate: ['deflate', 'inflate'],
  'deflate-raw': ['deflateRaw', 'inflateRaw'],
};

function zlibTransformer(format, direction) {
  if (!(format in ZLIB_NAMES))
    throw require('internal/errors').coded(
      TypeError,
      'ERR_INVALID_ARG_VALUE',
      `The argument 'format' is invalid. Received '${format}'`,
    );
  const { Converter, DEFAULT_LEVEL, FINISH, NOTHING, NO_FLUSH } = require('internal/zlib/coders');
  const converter = new Converter(ZLIB_NAMES[format][direction], [DEFAULT_LEVEL]);
  const pass = (bytes, flush, output) =>
    converter.convert(bytes, flush).forEach((piece) => output.enqueue(new Uint8Array(piece)));
  return {
    transform: (chunk, output) => pass(require('internal/bytes').toBytes(chunk), NO_FLUSH, output),
    flush: (output) => pass(NOTHING, FINISH, output),
  };
}

class CompressionStream extends TransformStream {
  constructor(format) {
    super(zlibTransformer(format, 0));
  }
}

class DecompressionStream extends TransformStream {
  constructor(format) {
    super(zlibTransformer(format, 1));
  }
}

/** Streams here pull one chunk for each read, whatever their strategy. */
class CountQueuingStrategy {
  constructor({ highWaterMark }) {
    this.highWaterMark = highWaterMark;
  }

  size() {
    return 1;
  }
}

class ByteLengthQueuingStrategy extends CountQueuingStrategy {
  size(chunk) {
    return chunk.byteLength;
  }
}

module.exports = {
  ByteLengthQueuingStrategy,
  CompressionStream,
  CountQueuingStrategy,
  DecompressionStream,
  ReadableStream,
  TextDecoderStream,
  TextEncoderStream,
  TransformStream,
  WritableStream,
};
