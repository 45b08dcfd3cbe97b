// One run: serves its tool calls, approvals and output, in the context of whoever started it.

import { AsyncLocalStorage, AsyncResource } from "node:async_hooks";
import { StringDecoder } from "node:string_decoder";
import type * as native from "./native.js";
import type { Setup } from "./options.js";
import { type Answer, type Listener, type Message, operate, port, send } from "./port.js";
import { type Call, NO_BYTES, type Outcome, type Result, readResult } from "./result.js";
import { type CallContext, failureOf, type Handler, type Request } from "./tools.js";
import { type HostPath, refuseUnknown, type Time, toBytes, toJson, toMilliseconds, toPath } from "./values.js";

export type Language = "sh" | "js" | "ts" | "py" | "bash" | "javascript" | "typescript" | "python";

export interface ResumeOptions {
  /** Gets text as it is written; so does `onStderr`. The result has all of it too. */
  onStdout?: ((text: string) => void) | undefined;
  onStderr?: ((text: string) => void) | undefined;
  /** Stops the run, which then gives status 130 and keeps its files. */
  signal?: AbortSignal | undefined;
  /** A file to write a journal to, for `Engine.replay`. */
  record?: HostPath | undefined;
}

export interface RunOptions extends ResumeOptions {
  /** By default `sh`. */
  lang?: Language | undefined;
  /** In place of the sandbox's limit. */
  timeout?: Time | undefined;
  stdin?: string | Uint8Array | undefined;
  /** `$@`, `process.argv` or `sys.argv`. */
  args?: readonly string[] | undefined;
}

const RESUME_OPTIONS = ["onStdout", "onStderr", "signal", "record"];
const RUN_OPTIONS = [...RESUME_OPTIONS, "lang", "timeout", "stdin", "args"];

/** @internal The questions that the current code is answering, outermost first. */
export const serving = new AsyncLocalStorage<Question[]>();

/** @internal */
export class Question {
  readonly sandbox: native.Sandbox;
  isOpen = true;
  #controller: AbortController | undefined;

  constructor(sandbox: native.Sandbox) {
    this.sandbox = sandbox;
  }

  /** Most handlers never look at it, and it takes longer to make than their call does. */
  get controller(): AbortController {
    this.#controller ??= new AbortController();
    return this.#controller;
  }
}

function contextOf(id: string, question: Question): CallContext {
  return {
    id,
    toolCallId: id,
    messages: [],
    get signal() {
      return question.controller.signal;
    },
    get abortSignal() {
      return question.controller.signal;
    },
  };
}

class Stream {
  readonly chunks: Buffer[] = [];
  readonly decoder = new StringDecoder();
}

/** @internal */
export class Run implements Listener {
  readonly #sandbox: native.Sandbox;
  readonly #setup: Setup;
  readonly #options: RunOptions;
  readonly #request: [options: string, code: Uint8Array, stdin: Uint8Array];
  readonly #caller = new AsyncResource("WardianRun");
  readonly #questions = new Map<number, Question>();
  readonly #streams: { stdout?: Stream; stderr?: Stream } = {};
  /** What async output callbacks are still doing. */
  readonly #showing: Promise<unknown>[] = [];
  #target = 0;
  /** What a callback of the caller's threw. */
  #thrown: [unknown] | undefined;

  /** With no `code`, it resumes the suspended run. */
  constructor(sandbox: native.Sandbox, setup: Setup, code: Uint8Array | undefined, options: RunOptions) {
    refuseUnknown(options, code ? RUN_OPTIONS : RESUME_OPTIONS, code ? "run" : "resume");
    [this.#sandbox, this.#setup, this.#options] = [sandbox, setup, options];
    const { lang, args, record, stdin = NO_BYTES, onStdout, onStderr } = options;
    const timeout = options.timeout === undefined ? undefined : toMilliseconds(options.timeout);
    const streams = { streamsStdout: !!onStdout, streamsStderr: !!onStderr };
    const fields = { resumes: !code, lang, timeout, args, record: record && toPath(record), ...streams };
    this.#request = [toJson(fields), code ?? NO_BYTES, toBytes(stdin, "stdin")];
  }

  async finish(): Promise<Result> {
    const { signal } = this.#options;
    const cancel = () => port.cancel(this.#target);
    try {
      const { value, bytes } = await operate<Outcome>((target) => {
        this.#target = target;
        signal?.addEventListener("abort", cancel);
        this.#sandbox.run(port, target, signal?.aborted === true, ...this.#request);
      }, this);
      const whole = (["stdout", "stderr"] as const).map((name, index) => {
        const stream = this.#streams[name];
        if (stream) this.#show(name, stream.decoder.end());
        return stream ? Buffer.concat(stream.chunks) : (bytes[index] ?? NO_BYTES);
      });
      if (this.#showing.length > 0) await Promise.all(this.#showing);
      if (this.#thrown) throw this.#thrown[0];
      return readResult(value, whole);
    } finally {
      signal?.removeEventListener?.("abort", cancel);
    }
  }

  hear(message: Message): void {
    this.#caller.runInAsyncScope(() => this.#hear(message));
  }

  #hear({ kind, question: number, value, bytes: [data = NO_BYTES] }: Message): void {
    if (kind === "stdout" || kind === "stderr") {
      this.#streams[kind] ??= new Stream();
      this.#streams[kind].chunks.push(data);
      this.#show(kind, this.#streams[kind].decoder.write(data));
    } else if (kind === "abandoned") {
      this.#close(number)?.controller.abort();
    } else {
      const question = new Question(this.#sandbox);
      this.#questions.set(number, question);
      const respond = () =>
        kind === "call" ? this.#call(value as Request, data, question) : this.#ask(value as Call, question);
      void serving.run([...(serving.getStore() ?? []), question], respond).then((answer) => {
        if (this.#close(number)) send(number, answer);
      });
    }
  }

  #close(number: number): Question | undefined {
    const question = this.#questions.get(number);
    this.#questions.delete(number);
    if (question) question.isOpen = false;
    return question;
  }

  #call(request: Request, stdin: Buffer, question: Question): Promise<Answer> {
    const handler = this.#setup.handlers[request.index] as Handler;
    return handler
      .handle(request, stdin, contextOf(request.id, question), () => this.#sandbox.policy())
      .catch(failureOf);
  }

  async #ask(call: Call, question: Question): Promise<Answer> {
    try {
      const answer = await this.#setup.options.onApproval?.(call, { signal: question.controller.signal });
      return { text: toJson(answer) };
    } catch (error) {
      if (question.isOpen) this.#fail(error);
      return { text: "false" };
    }
  }

  #show(name: "stdout" | "stderr", text: string): void {
    if (!text || this.#thrown) return;
    try {
      const shown: unknown = this.#options[name === "stdout" ? "onStdout" : "onStderr"]?.(text);
      if (shown instanceof Promise) this.#showing.push(shown.catch((error) => this.#fail(error)));
    } catch (error) {
      this.#fail(error);
    }
  }

  #fail(error: unknown): void {
    this.#thrown ??= [error];
    port.cancel(this.#target);
  }
}
