// What scripts have changed in an overlay mount.

import type { Message } from "./port.js";
import { NO_BYTES } from "./result.js";
import type { Sandbox } from "./sandbox.js";

/** A path, relative to its mount, that scripts have changed. */
export interface Change {
  path: string;
  kind: "added" | "modified" | "removed";
  /** It cannot be merged with what the host has now. */
  conflicts: boolean;
}

/**
 * The changes in one overlay mount, each against what the sandbox last read there.
 *
 * Each method is for the `paths` given, relative to the mount, and what is below them; with none, for all.
 */
export class Overlay {
  readonly #sandbox: Sandbox;
  readonly #path: string;

  /** @internal */
  constructor(sandbox: Sandbox, path: string) {
    [this.#sandbox, this.#path] = [sandbox, path];
  }

  /** What scripts have changed, in order of path. */
  async changes(...paths: string[]): Promise<Change[]> {
    return (await this.#review<Change[]>("changes", paths)).value;
  }

  /** What is neither listed, shown nor applied unless it is named: git's own files, and new ignored ones. */
  async leftOut(...paths: string[]): Promise<string[]> {
    return (await this.#review<string[]>("leftOut", paths)).value;
  }

  /** The changes as a patch, for `git apply` in the mounted directory. */
  async diff(...paths: string[]): Promise<Buffer> {
    return (await this.#review("diff", paths)).bytes[0] ?? NO_BYTES;
  }

  /** Merges the changes into the host's files. If any conflicts, it applies none and throws `ConflictError`. */
  async apply(...paths: string[]): Promise<Change[]> {
    return (await this.#review<Change[]>("apply", paths)).value;
  }

  /** Drops the changes, so that scripts see the host's files again. */
  async discard(...paths: string[]): Promise<void> {
    await this.#review("discard", paths);
  }

  #review<T>(action: string, only: string[]): Promise<Message<T>> {
    return this.#sandbox.perform({ do: "overlay", path: this.#path, action, only });
  }
}
