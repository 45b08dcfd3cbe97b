// The sandbox.

import { BusyError } from "./errors.js";
import { Policy } from "./grants.js";
import type * as native from "./native.js";
import { addon, natively } from "./native.js";
import { type Options, Setup } from "./options.js";
import { Overlay } from "./overlay.js";
import { type Message, operate, port, valueOfOperation } from "./port.js";
import {
  type Approval,
  type Call,
  type Effect,
  type HeldLabel,
  NO_BYTES,
  type Outcome,
  type Report,
  type Result,
  readResult,
} from "./result.js";
import { type Language, type ResumeOptions, Run, type RunOptions, serving } from "./run.js";
import { type HostPath, toBytes, toJson, toPath } from "./values.js";

/** What the constructor is given for a sandbox that has been made on another thread. */
class Made {
  readonly native: native.Sandbox = new addon.Sandbox();
  readonly setup: Setup;
  /** What must live as long as the sandbox does. */
  readonly holds: unknown;

  constructor(setup: Setup, holds?: unknown) {
    [this.setup, this.holds] = [setup, holds];
  }
}

/**
 * A place for scripts to run, with files and variables that last from run to run.
 *
 * It starts with nothing granted, and costs microseconds. Calls on one sandbox take turns, in the order made.
 */
export class Sandbox implements AsyncDisposable {
  readonly #made: Made;
  /** Settles once all that has been asked of it is over. */
  #queue: Promise<unknown> | undefined;

  constructor(options: Options = {}) {
    this.#made = options instanceof Made ? options : new Made(new Setup(options));
    if (this.#made !== options) natively(() => this.#made.native.build(this.#made.setup.builder()));
  }

  /** @internal */
  static async make(
    options: Options,
    holds: unknown,
    fill: (sandbox: native.Sandbox, target: number, builder: native.Builder) => void,
  ): Promise<Sandbox> {
    const made = new Made(new Setup(options), holds);
    await operate((target) => fill(made.native, target, made.setup.builder()));
    return new Sandbox(made as Options);
  }

  /**
   * A sandbox in the state of `snapshot`, with these tools, grants and limits.
   *
   * If it had budgets, labels or waiting calls, give the `policy` or `ledger` that it was made under. `acceptNewLedger` goes
   * ahead without: budgets are refilled, and calls can be approved a second time.
   */
  static async restore(snapshot: Uint8Array, options: Options & { acceptNewLedger?: boolean } = {}): Promise<Sandbox> {
    const { acceptNewLedger, ...rest } = options;
    return Sandbox.make(rest, undefined, (sandbox, target, builder) => {
      if (acceptNewLedger) builder.acceptNewLedger();
      sandbox.restore(port, target, builder, toBytes(snapshot, "a snapshot"));
    });
  }

  /** Names it in the audit log, and starts the id of each of its calls. */
  get id(): string {
    return this.#made.native.id();
  }

  /** Its grants, and what they have spent. */
  get policy(): Policy {
    return Policy.wrap(() => this.#made.native.policy(), this.#made);
  }

  /** Runs a script to its end. Whatever the script does, the sandbox can run another. */
  async run(code: string | Uint8Array, options: RunOptions = {}): Promise<Result> {
    const run = new Run(this.#made.native, this.#made.setup, toBytes(code, "a script"), options);
    return this.#inTurn(() => run.finish());
  }

  /** Goes on with the suspended run, under the answers given so far. The result has only new output. */
  async resume(options: ResumeOptions = {}): Promise<Result> {
    const run = new Run(this.#made.native, this.#made.setup, undefined, options);
    return this.#inTurn(() => run.finish());
  }

  /** The calls that a suspended run waits on, and that have not been answered. */
  waiting(): Promise<Call[]> {
    return this.#value({ do: "waiting" });
  }

  /** Whether a run must be resumed or aborted before another starts. */
  suspended(): Promise<boolean> {
    return this.#value({ do: "suspended" });
  }

  /** Lets a waiting call be made, once, when the run is resumed. */
  async approve(call: Call | string, details: Pick<Approval, "by"> = {}): Promise<void> {
    await this.perform({ do: "answer", call: idOf(call), answer: { ...details, approved: true } });
  }

  /** Makes a waiting call fail as denied, when the run is resumed. */
  async deny(call: Call | string, details: Omit<Approval, "approved"> = {}): Promise<void> {
    await this.perform({ do: "answer", call: idOf(call), answer: { ...details, approved: false } });
  }

  /** The labels that it has, in the order in which it got them. */
  labels(): Promise<HeldLabel[]> {
    return this.#value({ do: "labels" });
  }

  /** Puts on a label, for data that you have put in the prompt or written into the sandbox. Do that first. */
  async addLabel(name: string): Promise<void> {
    await this.perform({ do: "addLabel", name });
  }

  /** Ends the suspended run where it stands, keeping its files. */
  async abort(): Promise<Result> {
    const { value, bytes } = await this.perform<Outcome>({ do: "abort" });
    return readResult(value, bytes);
  }

  /** Reads a script without running it or spending anything. */
  async check(code: string | Uint8Array, { lang = "sh" }: { lang?: Language } = {}): Promise<Report> {
    const { value } = await this.perform<[boolean, Report]>({ do: "check", lang }, toBytes(code, "a script"));
    return { ...value[1], passes: value[0] };
  }

  /** Describes this sandbox to a model: its languages, limits, mounts, network and granted tools. */
  systemPrompt(): Promise<string> {
    return this.#value({ do: "systemPrompt" });
  }

  /** A result as a model should see it. Longer output is cut, and saved whole to a file that the text names. */
  textForModel(
    { stdout, stderr, status }: Pick<Result, "stdout" | "stderr" | "status">,
    most = 16_000,
  ): Promise<string> {
    return this.#value({ do: "textForModel", stdout, stderr, status, most });
  }

  /** The whole of a file. Relative paths start where the first run does. */
  readFile(path: string): Promise<Buffer>;
  readFile(path: string, encoding: BufferEncoding): Promise<string>;
  async readFile(path: string, encoding?: BufferEncoding): Promise<Buffer | string> {
    const [data = NO_BYTES] = (await this.perform({ do: "readFile", path })).bytes;
    return encoding ? natively(() => data.toString(encoding)) : data;
  }

  /** Makes or replaces a file, and the directories above it. */
  async writeFile(path: string, data: string | Uint8Array): Promise<void> {
    await this.perform({ do: "writeFile", path }, toBytes(data, "a file's data"));
  }

  /** The names in a directory, in byte order. */
  listDirectory(path = "."): Promise<string[]> {
    return this.#value({ do: "listDirectory", path });
  }

  /** Removes a file, a link or an empty directory. */
  async removeFile(path: string): Promise<void> {
    await this.perform({ do: "removeFile", path });
  }

  /** Copies a directory to the host, and names what was left out as unsafe there. */
  exportDirectory(path: string, to: HostPath): Promise<string[]> {
    return this.#value({ do: "exportDirectory", path, to: toPath(to) });
  }

  /** The overlay that is mounted at `path`. */
  overlay(path: string): Overlay {
    return new Overlay(this, path);
  }

  /** A copy with its own files. It shares this sandbox's budgets, or runs under `policy`. */
  async fork(policy?: Policy): Promise<Sandbox> {
    const made = new Made(this.#made.setup, [this.#made.holds, policy]);
    const nativePolicy = policy === undefined ? undefined : (policy?.native ?? policy);
    await this.#inTurn(() => operate((target) => this.#made.native.forkInto(port, target, made.native, nativePolicy)));
    return new Sandbox(made as Options);
  }

  /** Its files, variables and any suspended run, for `restore`. Tools, grants and spending are not included. */
  async snapshot(): Promise<Buffer> {
    return (await this.perform({ do: "snapshot" })).bytes[0] ?? NO_BYTES;
  }

  /** Forgets all files and variables, and any waiting run. Budgets stay spent, and labels stay on. */
  async reset(): Promise<void> {
    await this.perform({ do: "reset" });
  }

  /** Frees most of its memory, until it is next used. */
  async hibernate(): Promise<void> {
    await this.perform({ do: "hibernate" });
  }

  /** For a stored session, the effects of a run whose process died before it was saved. None is repeated. */
  interrupted(): Promise<Effect[]> {
    return this.#inTurn(() => valueOfOperation((target) => this.#made.native.interrupted(port, target)));
  }

  /** Frees its memory for good, once what it was asked before is over. The collector does the same, later. */
  async close(): Promise<void> {
    await this.#inTurn(() => operate((target) => this.#made.native.close(port, target)));
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  /** @internal */
  perform<T>(operation: object, bytes: Uint8Array = NO_BYTES): Promise<Message<T>> {
    // While it waits for its turn, the caller may go on to fill the buffer anew.
    const own = this.#queue ? Buffer.from(bytes) : bytes;
    return this.#inTurn(() => operate<T>((target) => this.#made.native.perform(port, target, toJson(operation), own)));
  }

  async #value<T>(operation: object): Promise<T> {
    return (await this.perform<T>(operation)).value;
  }

  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    if (serving.getStore()?.some((question) => question.isOpen && question.sandbox === this.#made.native)) {
      return Promise.reject(new BusyError("a tool cannot use the sandbox whose run is waiting for it"));
    }
    const result = this.#queue ? this.#queue.then(work) : work();
    const leave = () => {
      if (this.#queue === queue) this.#queue = undefined;
    };
    const queue = result.then(leave, leave);
    this.#queue = queue;
    return result;
  }
}

/** @internal */
export function idOf(call: Call | string): string {
  return typeof call === "string" ? call : call?.id;
}
