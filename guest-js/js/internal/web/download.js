// The body of a fetched response, which each clone of the response reads at its own pace.

const { READ_AHEAD } = require('internal/http/transfer');

/** The pieces form a chain, so one is freed once every reader has passed it. */
const newLink = (offset) => ({ offset, ...Promise.withResolvers() });

const terminated = (why) => new TypeError('terminated', { cause: new Error(why) });

class Source {
  #transfer;
  #finish;
  #wanted = READ_AHEAD;
  #isReading = false;
  #isOver = false;
  #readers = 0;
  last = newLink(0);
  /** Once set, no more is read, not even what has come. */
  aborted;

  /** @param {{ read: Function, abandon: Function }} transfer @param {AbortSignal} [signal] */
  constructor(transfer, signal) {
    this.#transfer = transfer;
    const abort = () => this.#end((this.aborted = { error: signal.reason }));
    this.#finish = () => signal?.removeEventListener('abort', abort);
    signal?.addEventListener('abort', abort);
    if (signal?.aborted) abort();
    this.readUpTo(0);
  }

  async readUpTo(offset) {
    this.#wanted = Math.max(this.#wanted, offset + READ_AHEAD);
    if (this.#isReading) return;
    this.#isReading = true;
    while (!this.#isOver && this.last.offset < this.#wanted) {
      const piece = await this.#transfer.read();
      if (piece === undefined) this.#end({});
      else if (typeof piece === 'string') this.#end({ error: terminated(piece) });
      else this.last.resolve({ piece, next: (this.last = newLink(this.last.offset + piece.length)) });
    }
    this.#isReading = false;
  }

  #end(ending) {
    this.#isOver = true;
    this.#transfer.abandon();
    this.#finish();
    this.last.resolve(ending);
  }

  join() {
    this.#readers++;
  }

  leave() {
    if (--this.#readers === 0) this.#end({});
  }
}

class Download {
  #source;
  #link;
  #turn = Promise.resolve();

  static of(transfer, signal) {
    const source = new Source(transfer, signal);
    return new Download(source, source.last);
  }

  constructor(source, link) {
    this.#source = source;
    this.#link = link;
    if (link) source.join();
  }

  clone() {
    return new Download(this.#source, this.#link);
  }

  next() {
    const take = () => this.#take();
    return (this.#turn = this.#turn.then(take, take));
  }

  async #take() {
    if (!this.#link) return { value: undefined, done: true };
    this.#source.readUpTo(this.#link.offset);
    const found = this.#source.aborted ?? (await this.#link.promise);
    if ('error' in found) throw found.error;
    this.#link &&= found.next;
    return { value: found.piece, done: found.piece === undefined };
  }

  async return() {
    if (this.#link) this.#source.leave();
    this.#link = undefined;
    return { value: undefined, done: true };
  }

  [Symbol.asyncIterator]() {
    return this;
  }
}

module.exports = { Download };
