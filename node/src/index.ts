// A sandbox for the code that AI agents write. `docs/node.md` is the manual.

export type { Backend, Transaction } from "./backend.js";
export {
  BusyError,
  ClosedError,
  ConfigError,
  ConflictError,
  EngineError,
  FileError,
  OutcomeUnknownError,
  StorageError,
  TokenError,
  ToolError,
  WaitingError,
  WardianError,
} from "./errors.js";
export type { Entry, FileSystem } from "./files.js";
export type { Allow, Charge, Decision, Grants, Ledger, Lifetime, Shortfall } from "./grants.js";
export { MemoryLedger, Policy, SecretKey, Token } from "./grants.js";
export type { Alert, Answer, Label, Limits, Mount, Net, Options, System } from "./options.js";
export type { Change, Overlay } from "./overlay.js";
export type { Approval, Call, Effect, HeldLabel, Report, Result, Usage } from "./result.js";
export type { Language, ResumeOptions, RunOptions } from "./run.js";
export { Sandbox } from "./sandbox.js";
export type { Schema, StandardSchema } from "./schema.js";
export { Audit, Engine, type EngineOptions, Manifest, Program } from "./shared.js";
export { type SessionInfo, Store } from "./store.js";
export type { CallContext, Command, CommandFunction, CommandOutput, Tool, ToolFunction } from "./tools.js";
