const EventEmitter = require('events');
const { StringDecoder } = require('string_decoder');

/** Lines that an iterator may hold before the input is paused. */
const MAX_QUEUED = 1024;

class Interface extends EventEmitter {
  #partial = '';
  #followsReturn = false;
  #prompt;
  #answer;
  #detach;
  closed = false;
  terminal = false;

  /** @param {{ input: object, output?: object, prompt?: string, signal?: AbortSignal }} options */
  constructor({ input, output, prompt = '> ', signal }) {
    super();
    Object.assign(this, { input, output });
    this.#prompt = prompt;
    const decoder = new StringDecoder();
    const handlers = Object.entries({
      data: (chunk) => this.write(decoder.write(chunk)),
      end: () => this.#end(decoder.end()),
      error: (error) => this.emit('error', error),
    });
    for (const [name, handler] of handlers) input.on(name, handler);
    this.#detach = () => handlers.forEach(([name, handler]) => input.removeListener(name, handler));
    signal?.addEventListener('abort', () => this.close());
    input.resume();
  }

  #end(rest) {
    if (this.#partial + rest) this.emit('line', this.#partial + rest);
    this.close();
  }

  /** Takes `text` as input. @param {string} text */
  write(text) {
    if (!text) return;
    const fresh = this.#followsReturn && text[0] === '\n' ? text.slice(1) : text;
    this.#followsReturn = text.endsWith('\r');
    const lines = fresh.split(fresh.includes('\r') ? /\r\n?|\n/ : '\n');
    lines[0] = this.#partial + lines[0];
    this.#partial = lines.pop();
    for (let index = 0; index < lines.length; index++) {
      const answer = this.#answer;
      if (answer === undefined) this.emit('line', lines[index]);
      else ((this.#answer = undefined), answer(lines[index]));
    }
  }

  /** @param {string} query @param {(answer: string) => void} callback */
  question(query, options, callback = options) {
    if (this.closed) throw require('internal/errors').coded(Error, 'ERR_USE_AFTER_CLOSE', 'readline was closed');
    this.#answer = callback;
    this.output?.write(query);
  }

  prompt() {
    this.output?.write(this.#prompt);
  }

  setPrompt(prompt) {
    this.#prompt = prompt;
  }

  getPrompt() {
    return this.#prompt;
  }

  pause() {
    this.input.pause();
    this.emit('pause');
    return this;
  }

  resume() {
    this.input.resume();
    this.emit('resume');
    return this;
  }

  close() {
    if (this.closed) return;
    this.closed = true;
    this.#detach();
    this.input.pause();
    this.emit('close');
  }

  /** Written by hand: a generator would take several promises for each line. */
  [Symbol.asyncIterator]() {
    let [lines, index, wake, failure] = [[], 0];
    this.on('line', (line) => (lines.push(line) === MAX_QUEUED && this.input.pause(), wake?.(), (wake = undefined)));
    this.on('close', () => wake?.()).on('error', (error) => ((failure = error), wake?.()));
    const next = async () => {
      while (index === lines.length) {
        [lines, index] = [[], 0];
        if (failure) throw failure;
        if (this.closed) return { value: undefined, done: true };
        this.input.resume();
        await new Promise((resolve) => (wake = resolve));
      }
      return { value: lines[index++], done: false };
    };
    const iterator = {
      next,
      return: async () => (this.close(), { done: true }),
      [Symbol.asyncIterator]: () => iterator,
    };
    return iterator;
  }
}

const control =
  (code) =>
  (stream, ...args) =>
    stream.write(`\x1b[${code(...args)}`);

module.exports = {
  Interface,
  createInterface: (input, output) => new Interface(input.on ? { input, output } : input),
  clearLine: control((direction) => `${direction < 0 ? 1 : direction > 0 ? 0 : 2}K`),
  clearScreenDown: control(() => '0J'),
  cursorTo: control((x, y) => (typeof y === 'number' ? `${y + 1};${x + 1}H` : `${x + 1}G`)),
  emitKeypressEvents() {
    throw require('internal/errors').unsupported('Reading keys', 'nothing is a terminal, so read lines');
  },
  moveCursor(stream, right, down) {
    const step = (count, [back, on]) => (count ? `\x1b[${Math.abs(count)}${count < 0 ? back : on}` : '');
    return stream.write(step(right, 'DC') + step(down, 'AB'));
  },
  get promises() {
    return require('readline/promises');
  },
};
