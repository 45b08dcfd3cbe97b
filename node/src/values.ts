// The caller's values, in the forms that the addon takes.

import { fileURLToPath } from "node:url";
import { ConfigError } from "./errors.js";
import { simplifySetting, stringify } from "./json.js";
import { addon, natively } from "./native.js";

/** Milliseconds, or text such as `"2m"`. */
export type Time = number | string;
/** Bytes, or text such as `"64MiB"`. */
export type Size = number | string;
export type HostPath = string | URL;

export function toBytes(data: string | Uint8Array, what: string): Uint8Array {
  if (typeof data === "string") return Buffer.from(data);
  if (data instanceof Uint8Array) return data;
  throw new ConfigError(`${what} must be a string or a Uint8Array`);
}

export function toPath(path: HostPath): string {
  return path instanceof URL ? fileURLToPath(path) : path;
}

export function toTime(time: Time | undefined): string | undefined {
  return typeof time === "number" ? `${time.toFixed(3)}ms` : time;
}

export function toMilliseconds(time: Time): number {
  return typeof time === "string" ? natively(() => addon.parseMilliseconds(time)) : time;
}

/** Where `undefined` is more likely a limit that failed to load than one that is not wanted. */
export function refuseUndefined(value: unknown, what: string): void {
  for (const [name, part] of typeof value === "object" && value !== null ? Object.entries(value) : []) {
    if (part === undefined) throw new ConfigError(`${what}.${name} is undefined`);
    refuseUndefined(part, `${what}.${name}`);
  }
}

export function toJson(value: unknown): string {
  try {
    return stringify(value, simplifySetting);
  } catch (cause) {
    throw new ConfigError(`a setting cannot be applied: ${(cause as Error).message}`, { cause });
  }
}

export function listOf<T>(list: readonly T[] | undefined, what: string): readonly T[] {
  if (list === undefined || Array.isArray(list)) return list ?? [];
  throw new ConfigError(`${what} takes an array`);
}

export function entriesOf<T>(record: Readonly<Record<string, T>> | undefined, what: string): [string, T][] {
  if (record === undefined) return [];
  if (typeof record === "object" && record !== null && !(Symbol.iterator in record)) return Object.entries(record);
  throw new ConfigError(`${what} takes a plain object`);
}

/** An object of options under the names that a manifest has. The library refuses those that it does not know. */
export function toTable(options: object | undefined, what: string): Record<string, unknown> {
  const snakeCase = (name: string) => name.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`);
  const entries = entriesOf(options as Record<string, unknown> | undefined, what);
  return Object.fromEntries(entries.map(([name, value]) => [snakeCase(name), value]));
}

/** A misspelt option must not be a limit or a callback that is silently missing. */
export function refuseUnknown(options: object, known: readonly string[], what: string): void {
  const unknown = entriesOf(options as Record<string, unknown>, what).find(([name]) => !known.includes(name));
  if (unknown) throw new ConfigError(`${what} has no option "${unknown[0]}"; it has ${known.join(", ")}`);
}
