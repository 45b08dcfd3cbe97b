// Files that the embedder serves itself.

import { ConfigError } from "./errors.js";
import { stringify } from "./json.js";
import { type Answer, Callback } from "./port.js";

type Awaitable<T> = T | Promise<T>;

/** What is at a path of a `FileSystem`. */
export interface Entry {
  kind: "file" | "directory" | "symlink";
  size?: number;
  /** Permission bits. By default 0o644 for a file, and 0o755 otherwise. */
  mode?: number;
  /** Milliseconds since 1970. */
  modified?: number;
  /** Any 64 bits that differ once it has changed, such as a hash. Overlays compare it for very large files. */
  version?: number | bigint;
  /** Where a link leads. It is resolved inside the sandbox. */
  target?: string;
}

/**
 * Files for a mount: an object store, a database, or ones made on demand.
 *
 * A path is relative, empty for the root directory, and has been checked: it has no `.` or `..`, and the mount does not
 * hide it. To fail, throw an error with a `code` such as `ENOENT`. The optional methods are for `rw` and for `apply`.
 */
export interface FileSystem {
  /** What is at `path`, not following a link. */
  stat(path: string): Awaitable<Entry>;
  list(path: string): Awaitable<Record<string, Entry>>;
  /** `length` bytes from `offset`, or fewer only at the end of the file. */
  read(path: string, offset: number, length: number): Awaitable<Uint8Array>;
  /** Makes an empty file or directory, or a link. Fails with `EEXIST` if the name is taken. */
  create?(path: string, entry: Entry): Awaitable<void>;
  write?(path: string, offset: number, data: Buffer): Awaitable<void>;
  /** Without it, `write` is used at the file's size. */
  append?(path: string, data: Buffer): Awaitable<void>;
  setLength?(path: string, length: number): Awaitable<void>;
  setMode?(path: string, mode: number): Awaitable<void>;
  setModified?(path: string, milliseconds: number): Awaitable<void>;
  /** Removes a file, a link or an empty directory. */
  remove?(path: string): Awaitable<void>;
  /** Moves it, replacing a file or an empty directory. */
  rename?(path: string, to: string): Awaitable<void>;
}

/** @internal */
export function serveFiles(files: FileSystem): Callback {
  if (![files?.stat, files?.list, files?.read].every((method) => typeof method === "function")) {
    throw new ConfigError("a mount's host is a path, or a FileSystem with stat, list and read");
  }
  return new Callback(({ kind, value, bytes }) => serve(files, kind, [...(value as [string]), ...bytes]));
}

async function serve(files: FileSystem, method: string, [path, ...rest]: [string, ...unknown[]]): Promise<Answer> {
  if (method === "stat") return { text: stringify(await files.stat(path)) };
  if (method === "list") {
    const listing = await files.list(path);
    const odd = Object.keys(listing).find((name) => /^\.{0,2}$|[/\0]/.test(name));
    if (odd !== undefined) throw new Error(`${JSON.stringify(odd)} is not the name of one file`);
    return { text: stringify(listing) };
  }
  if (method === "read") {
    const [offset, length] = rest as [number, number];
    const data = await files.read(path, offset, length);
    if (data instanceof Uint8Array && data.length <= length) return { text: "", bytes: [data] };
    throw new Error(`read must give a Uint8Array of at most ${length} bytes`);
  }
  if (method === "append" && !files.append)
    return serve(files, "write", [path, (await files.stat(path)).size, ...rest]);
  const edit = files[method as keyof FileSystem] as ((...args: unknown[]) => unknown) | undefined;
  if (!edit) return { failure: "EROFS", text: "Read-only file system" };
  await edit.call(files, path, ...rest);
  return { text: "" };
}
