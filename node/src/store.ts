// Sandboxes that outlive a process.

import { type Backend, serveBackend } from "./backend.js";
import type * as native from "./native.js";
import { addon, natively } from "./native.js";
import type { Options } from "./options.js";
import { type Callback, operate, port, valueOfOperation } from "./port.js";
import type { Approval, Call } from "./result.js";
import { idOf, Sandbox } from "./sandbox.js";
import { type HostPath, type Time, toJson, toMilliseconds, toPath } from "./values.js";

export interface SessionInfo {
  name: string;
  /** Milliseconds since 1970. */
  saved: number;
  size: number;
  /** Its calls that have not been answered. */
  waiting: Call[];
}

/** What the constructor is given for a store that is no file. */
class Made {
  readonly native: native.Store;
  /** It must live as long as the store and its sessions do. */
  readonly callback: Callback | undefined;

  constructor(store: native.Store, callback?: Callback) {
    [this.native, this.callback] = [store, callback];
  }
}

/** Named sessions with their spending, in a SQLite file. The default is the one that the command line uses. */
export class Store {
  readonly #made: Made;

  constructor(path?: HostPath) {
    this.#made = path instanceof Made ? path : new Made(natively(() => new addon.Store(path && toPath(path))));
  }

  /** A store that many machines can share. `url` is a connection string as libpq has them. */
  static async postgres(url: string): Promise<Store> {
    const made = new Made(addon.Store.unconnected());
    await operate((target) => made.native.connect(port, target, url));
    return new Store(made as never);
  }

  /** A store on a database of your own. */
  static on(backend: Backend): Store {
    const callback = serveBackend(backend);
    return new Store(new Made(addon.Store.on(port, callback.target), callback) as never);
  }

  /**
   * Continues a session, or starts it. It is saved after each run or change, and is locked until closed.
   * While another has it open, this waits for about as long as a run may take.
   */
  session(name: string, options: Options = {}): Promise<Sandbox> {
    return this.#open(options, () => name);
  }

  /** The session of one of a tenant's conversations. All of those spend from one set of budgets, and share nothing else. */
  conversation(
    tenant: string,
    conversation: string,
    options: Omit<Options, "ledger" | "labelScope"> = {},
  ): Promise<Sandbox> {
    return this.#open(options, (builder) => this.#made.native.forConversation(tenant, conversation, builder));
  }

  #open(options: Options, name: (builder: native.Builder) => string): Promise<Sandbox> {
    return Sandbox.make(options, this.#made, (sandbox, target, builder) => {
      sandbox.open(port, target, builder, this.#made.native, name(builder));
    });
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

  /** Deletes the sessions that have not been saved for `idle` and are not open, and names them. */
  async expire(idle: Time): Promise<string[]> {
    return this.#perform({ do: "expire", idle: toMilliseconds(idle) });
  }

  /** Records the answer to a waiting call, for whichever process resumes the session. */
  async answer(name: string, call: Call | string, answer: Approval): Promise<void> {
    await this.#perform({ do: "answer", name, call: idOf(call), answer });
  }

  #perform<T>(operation: object): Promise<T> {
    return valueOfOperation((target) => this.#made.native.perform(port, target, toJson(operation)));
  }
}
