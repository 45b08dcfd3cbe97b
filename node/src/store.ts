// Sandboxes that outlive a process.

import type * as native from "./native.js";
import { addon, natively } from "./native.js";
import type { Options } from "./options.js";
import { port, valueOfOperation } from "./port.js";
import type { Approval, Call } from "./result.js";
import { idOf, Sandbox } from "./sandbox.js";
import { type HostPath, toJson, toPath } from "./values.js";

export interface SessionInfo {
  name: string;
  /** Milliseconds since 1970. */
  saved: number;
  size: number;
  /** Its calls that have not been answered. */
  waiting: Call[];
}

/** Named sessions with their spending, in a SQLite file. The default is the one that the command line uses. */
export class Store {
  readonly #native: native.Store;

  constructor(path?: HostPath) {
    this.#native = natively(() => new addon.Store(path && toPath(path)));
  }

  /** Continues a session, or starts it. It is saved after each run or change, and is locked until closed. */
  session(name: string, options: Options = {}): Promise<Sandbox> {
    return Sandbox.make(options, (sandbox, target, builder) => sandbox.open(port, target, builder, this.#native, name));
  }

  /** Every session, in order of name. */
  sessions(): Promise<SessionInfo[]> {
    return this.#perform({ do: "sessions" });
  }

  /** Copies a session. The two share their stored data and their budgets. */
  async fork(name: string, to: string): Promise<void> {
    await this.#perform({ do: "fork", name, to });
  }

  async remove(name: string): Promise<void> {
    await this.#perform({ do: "remove", name });
  }

  /** Deletes the sessions that have not been saved for `idle` milliseconds and are not open, and names them. */
  expire(idle: number): Promise<string[]> {
    return this.#perform({ do: "expire", idle });
  }

  /** Records the answer to a waiting call, for whichever process resumes the session. */
  async answer(name: string, call: Call | string, answer: Approval): Promise<void> {
    await this.#perform({ do: "answer", name, call: idOf(call), answer });
  }

  #perform<T>(operation: object): Promise<T> {
    return valueOfOperation((target) => this.#native.perform(port, target, toJson(operation)));
  }
}
