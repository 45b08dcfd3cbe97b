// This thread's end of the channel to the addon: its operations, and its questions for our callbacks.

import { fromFault } from "./errors.js";
import { parse } from "./json.js";
import { addon, natively, type Port } from "./native.js";
import { NO_BYTES } from "./result.js";

export interface Message<T = unknown> {
  kind: string;
  question: number;
  value: T;
  bytes: Buffer[];
}

export interface Listener {
  hear(message: Message): void;
}

/** What the addon is told. With a `failure`, `text` is the message, and otherwise JSON. */
export interface Answer {
  failure?: string;
  text: string;
  bytes?: Uint8Array[];
}

const operations = new Map<number, (message: Message) => void>();
/** Weak, so that a callback which holds its sandbox does not keep it for ever. */
const listeners = new Map<number, WeakRef<Listener>>();
const forgetting = new FinalizationRegistry<number>((target) => listeners.delete(target));
/** Keeps the process alive while there are operations, which the channel itself never does. */
const anchor = setInterval(() => {}, 2 ** 30).unref();
let lastTarget = 0;

export const port: Port = new addon.Port((target, kind, question, json, bytes) => {
  const message = { kind, question, value: parse(json), bytes: bytes.map((buffer) => buffer ?? NO_BYTES) };
  const operation = operations.get(target);
  const listener = listeners.get(target)?.deref();
  if (operation) operation(message);
  else if (listener) listener.hear(message);
  else port.answer(question, "failed", "its callback is gone", []);
});

/** Starts an operation, and gives its last message. `listener` hears the others. */
export function operate<T>(start: (target: number) => void, listener?: Listener): Promise<Message<T>> {
  return new Promise((resolve, reject) => {
    const target = ++lastTarget;
    natively(() => start(target));
    anchor.ref();
    operations.set(target, (message) => {
      if (message.kind !== "done" && message.kind !== "failed") return listener?.hear(message);
      operations.delete(target);
      if (operations.size === 0) anchor.unref();
      if (message.kind === "done") resolve(message as Message<T>);
      else reject(fromFault(message.value as Parameters<typeof fromFault>[0], message.bytes));
    });
  });
}

export async function valueOfOperation<T>(start: (target: number) => void): Promise<T> {
  return (await operate<T>(start)).value;
}

/** Answers questions for as long as its owner holds it. A failure's name is the error's `code`. */
export class Callback implements Listener {
  readonly target = ++lastTarget;
  readonly #respond: (message: Message) => Promise<Answer>;

  constructor(respond: (message: Message) => Promise<Answer>) {
    this.#respond = respond;
    listeners.set(this.target, new WeakRef(this));
    forgetting.register(this, this.target);
  }

  hear(message: Message): void {
    const failed = (error: NodeJS.ErrnoException | undefined): Answer => {
      // A script is told only of an I/O error, so a bug in the callback would otherwise go unseen.
      if (error?.code === undefined) process.emitWarning(`a Wardian callback failed: ${error?.stack ?? error}`);
      return { failure: String(error?.code ?? "failed"), text: String(error?.message ?? error) };
    };
    void this.#respond(message)
      .catch(failed)
      .then((answer) => send(message.question, answer));
  }
}

export function send(question: number, { failure, text, bytes = [] }: Answer): void {
  port.answer(question, failure ?? null, text, bytes);
}
