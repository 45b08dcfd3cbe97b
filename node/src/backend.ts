// A database of the embedder's own, behind a store.

import { stringify } from "./json.js";
import { type Answer, Callback } from "./port.js";

type Awaitable<T> = T | Promise<T>;

/** One serialisable transaction on a map from text to bytes. */
export interface Transaction {
  get(key: string): Awaitable<Uint8Array | null | undefined>;
  /** With `null`, it deletes the key. */
  set(key: string, value: Buffer | null): Awaitable<unknown>;
  /** Those that start with `prefix`, in byte order. */
  keys(prefix: string): Awaitable<string[]>;
  /** It must survive a loss of power. False after a conflict, and the work is then done again. */
  commit(): Awaitable<boolean>;
  rollback(): Awaitable<unknown>;
}

export interface Backend {
  begin(): Awaitable<Transaction>;
  /** Takes a lock until the result is called or the process ends, or gives `null` at once if another has it. */
  claim(name: string): Awaitable<(() => unknown) | null>;
}

/** @internal */
export function serveBackend(backend: Backend): Callback {
  const open = new Map<number, unknown>();
  let count = 0;
  const keep = (held: unknown) => (held ? open.set(++count, held) && count : null);
  const take = <T>(number: number) => [open.get(number), open.delete(number)][0] as T;
  const json = (value: unknown): Answer => ({ text: stringify(value) });

  return new Callback(async ({ kind, value, bytes: [data = null] }) => {
    const [number, key] = value as [number, string];
    const transaction = open.get(number) as Transaction;
    switch (kind) {
      case "begin":
        return json(keep(await backend.begin()));
      case "claim":
        return json(keep(await backend.claim(key)));
      case "get": {
        const found = await transaction.get(key);
        return { text: "", bytes: found ? [found] : [] };
      }
      case "keys":
        return json(await transaction.keys(key));
      case "commit":
        return json(await take<Transaction>(number).commit());
      case "set":
        await transaction.set(key, data);
        break;
      case "rollback":
        await take<Transaction>(number).rollback();
        break;
      case "release":
        await take<() => unknown>(number)();
    }
    return json(null);
  });
}
