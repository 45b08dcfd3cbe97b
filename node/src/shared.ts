// What is made once, for any number of sandboxes to share.

import type * as native from "./native.js";
import { addon, nativeDirectory, natively } from "./native.js";
import { Callback, operate, port, valueOfOperation } from "./port.js";
import { readStreams, type Streams } from "./result.js";
import { type HostPath, toBytes, toJson, toPath } from "./values.js";

export interface EngineOptions {
  /** How many sandboxes may hold memory at once. */
  maxSandboxes?: number;
  /** Where the guest is kept once compiled, if the package has none for this CPU. */
  cacheDirectory?: string;
  /** Hibernate each sandbox that has not been used for this many milliseconds. */
  reclaimIdle?: number;
  /** Run each sandbox's guest in a process of its own, confined by Landlock and seccomp. */
  jail?: boolean;
}

/** The compiled guest and a pool of memory. With no options it is the process's default, which sandboxes use. */
export class Engine {
  /** @internal */
  readonly native: native.Engine;

  constructor(options?: EngineOptions) {
    this.native = natively(() => new addon.Engine(nativeDirectory, options && toJson(options)));
  }

  /** How many sandboxes hold memory now. */
  get liveSandboxes(): number {
    return this.native.liveSandboxes();
  }

  /** Runs again what the `record` option wrote, repeating no effect. */
  async replay(recording: Uint8Array): Promise<Streams & { status: number }> {
    const { value, bytes } = await operate<number>((target) => {
      this.native.replay(port, target, toBytes(recording, "a recording"));
    });
    return { ...readStreams(bytes), status: value };
  }
}

/** A wasm32-wasip1 command, from a file or from bytes. It runs inside the sandbox, and so needs no grant. */
export class Program {
  /** @internal */
  readonly native: native.Handle<"program">;
  readonly name: string;

  constructor(name: string, wasm: HostPath | Uint8Array) {
    this.name = name;
    this.native = natively(() => new addon.Program(name, wasm instanceof Uint8Array ? wasm : toPath(wasm)));
  }
}

/** A manifest that has been read. Its MCP servers end once it and the sandboxes that use it are gone. */
export class Manifest {
  /** @internal */
  readonly native: native.Manifest;

  private constructor(path: HostPath) {
    this.native = natively(() => new addon.Manifest(toPath(path)));
  }

  /** Reads the file, and starts its MCP servers. */
  static async load(path: HostPath): Promise<Manifest> {
    const manifest = new Manifest(path);
    await operate((target) => manifest.native.startServers(port, target));
    return manifest;
  }
}

/** A hash-chained log. A call whose record cannot be written does not happen. */
export class Audit {
  /** @internal */
  readonly native: native.Audit;
  /** @internal */
  readonly callback: Callback | undefined;

  /**
   * @param to A file to append to, or a function that takes each line of JSON.
   * @param options `guestEvents` also records each program run and file changed, as the guest reports them.
   */
  constructor(to: HostPath | ((line: string) => unknown), { guestEvents = false } = {}) {
    if (typeof to === "function") {
      this.callback = new Callback(async ({ value }) => {
        await to(value as string);
        return { text: "" };
      });
    }
    this.native = natively(() => new addon.Audit(port, this.callback?.target ?? toPath(to as HostPath), guestEvents));
  }

  /** The hash of the last line written. */
  head(): Promise<string> {
    return valueOfOperation((target) => this.native.head(port, target));
  }

  /** The hash of the log's last line. Throws `StorageError` where its chain does not hold. */
  static verify(path: HostPath): Promise<string> {
    return valueOfOperation((target) => addon.Audit.verify(port, target, toPath(path)));
  }
}
