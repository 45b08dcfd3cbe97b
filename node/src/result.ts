// What runs and checks give back.

/** A tool call that waits for approval. No other has its `id`, so that serves as an idempotency key. */
export interface Call {
  id: string;
  tool: string;
  /** Exactly what was checked. */
  arguments: Record<string, unknown>;
  /** The grant that asks. */
  rule: string;
  /** The labels that the sandbox then had, if any. */
  labels?: HeldLabel[];
  /** The input of a command, if it has any. */
  stdin?: string;
}

/** A label that a sandbox has, with the tool, mount or URL and the call that brought it, where those are known. */
export interface HeldLabel {
  name: string;
  source: string | null;
  call: string | null;
}

/** An answer with who gave it, for the audit log, and why. The model is told the reason for a denial. */
export interface Approval {
  approved: boolean;
  by?: string | undefined;
  reason?: string | undefined;
}

/** A tool call, an HTTP request or a change to a mounted file: what no rollback can undo. */
export interface Effect {
  id: string;
  description: string;
  outcome: "done" | "failed" | "outcome unknown";
}

/** What a run used: milliseconds in the guest, bytes of memory and of output, and counts. */
export interface Usage {
  compute: number;
  memory: number;
  output: number;
  toolCalls: number;
  requests: number;
}

export interface Outcome {
  status: number;
  /** Why the run ended, if not by itself: `timeout`, `cancelled`, `waiting`, `alert`, a limit's name. */
  stopped: string | null;
  /** Milliseconds of wall time, less any wait for approval. */
  elapsed: number;
  /** Files and variables are as they were before the run. Its effects stand. */
  rolledBack: boolean;
  /** Background jobs were still running when the script ended, so files that they wrote may be incomplete. */
  killedJobs: boolean;
  effects: Effect[];
  waiting: Call[];
  alerts: string[];
  usage: Usage;
}

export interface Streams {
  /** With invalid UTF-8 replaced. */
  stdout: string;
  /** It ends with the reason if the run was stopped. */
  stderr: string;
  stdoutBytes: Buffer;
  stderrBytes: Buffer;
}

/** How a run went. A script that fails, is denied or meets a limit throws nothing. */
export interface Result extends Outcome, Streams {
  success: boolean;
}

/** What a script uses, as far as reading it can tell. */
export interface Report {
  /** Whether nothing is certain to fail. */
  passes: boolean;
  commands: string[];
  tools: string[];
  paths: string[];
  urls: string[];
  findings: { line: number; certainty: "fails" | "unknown"; message: string }[];
}

/** @internal */
export const NO_BYTES: Buffer = Buffer.alloc(0);

/** @internal */
export function readStreams([stdoutBytes = NO_BYTES, stderrBytes = NO_BYTES]: Buffer[]): Streams {
  return { stdout: stdoutBytes.toString(), stderr: stderrBytes.toString(), stdoutBytes, stderrBytes };
}

/** @internal */
export function readResult(outcome: Outcome, bytes: Buffer[]): Result {
  return Object.assign(outcome, readStreams(bytes), { success: outcome.status === 0 });
}
