// What can go wrong for the embedder. Whatever a script does wrong is in its `Result`.

import { type Outcome, type Result, readResult } from "./result.js";

/** The base of Wardian's errors. */
export class WardianError extends Error {
  override name = "WardianError";
}

/** A tool, grant, limit, argument or other setting cannot be applied. */
export class ConfigError extends WardianError {
  override name = "ConfigError";
}

/** An overlay's changes to `paths` cannot be merged with the host's. Nothing was applied. */
export class ConflictError extends WardianError {
  override name = "ConflictError";
  declare paths: string[];
}

/** A file, in the sandbox or on the host, cannot be read or changed. `code` is as in `node:fs`. */
export class FileError extends WardianError {
  override name = "FileError";
  declare code: string;
}

/** A token or key is malformed, altered, untrusted or expired. */
export class TokenError extends WardianError {
  override name = "TokenError";
}

/** The guest could not be started, or the engine has as many live sandboxes as it may. */
export class EngineError extends WardianError {
  override name = "EngineError";
}

/** A snapshot, recording, audit log, ledger or stored session is refused or cannot be reached. */
export class StorageError extends WardianError {
  override name = "StorageError";
  /** How the run went, if it is over and only the saving failed. */
  declare result?: Result;
}

/** A run waits for approval and must be answered first, or what was answered is not waiting. */
export class WaitingError extends WardianError {
  override name = "WaitingError";
}

/** The sandbox is in use, and waiting for it could never end. */
export class BusyError extends WardianError {
  override name = "BusyError";
}

/** The sandbox has been closed. */
export class ClosedError extends WardianError {
  override name = "ClosedError";
}

/** Throw it in a tool to give the script exactly this message. */
export class ToolError extends Error {
  override name = "ToolError";
}

/** Throw it in a tool that cannot tell whether its effect happened. */
export class OutcomeUnknownError extends ToolError {
  override name = "OutcomeUnknownError";
}

const CLASSES = {
  config: ConfigError,
  conflict: ConflictError,
  file: FileError,
  token: TokenError,
  engine: EngineError,
  storage: StorageError,
  waiting: WaitingError,
  busy: BusyError,
  closed: ClosedError,
};

/** @internal */
export interface Fault {
  kind: keyof typeof CLASSES;
  message: string;
  result?: Outcome;
}

/** @internal */
export function fromFault({ kind, message, result, ...rest }: Fault, bytes: Buffer[] = []): WardianError {
  // The library names keys as a manifest spells them.
  const spelt = kind === "config" ? message.replace(/`[a-z]+(_[a-z]+)+`/g, camelCase) : message;
  return Object.assign(new CLASSES[kind](spelt), rest, result && { result: readResult(result, bytes) });
}

function camelCase(name: string): string {
  return name.replace(/_[a-z]/g, (part) => part.slice(1).toUpperCase());
}

/** @internal */
export function translate(error: unknown): WardianError {
  if (error instanceof WardianError) return error;
  const message = error instanceof Error ? error.message : String(error);
  if (message.startsWith('{"kind":')) return fromFault(JSON.parse(message));
  return new ConfigError(`an argument has the wrong type: ${message}`, { cause: error });
}
