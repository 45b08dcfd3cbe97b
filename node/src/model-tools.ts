// A sandbox as tools for a model, in no framework's form.
//
// A framework asks for approval before a tool runs, and a script learns what needs approval only as it runs. So `run`
// suspends, and the model passes the waiting call to a second tool that always needs approval. The user is then shown
// that call, and not the script. All that is needed to go on is in the sandbox, so a stored one survives a restart.

import { isDeepStrictEqual } from "node:util";
import { ConfigError, WaitingError } from "./errors.js";
import { stringify } from "./json.js";
import { addon } from "./native.js";
import type { Call, Result } from "./result.js";
import type { Language } from "./run.js";
import type { Sandbox } from "./sandbox.js";

export interface ToolOptions {
  /** The name of the tool that runs scripts, by default `run`. The others are `NAME_approve` and `NAME_decline`. */
  name?: string;
  /** Characters of output to show. Of more, the head and tail are kept, and the whole is saved in the sandbox. */
  maxOutput?: number;
}

export type Input = Record<string, string>;

export interface ObjectSchema {
  type: "object";
  properties: Record<string, Record<string, unknown>>;
  required: string[];
  additionalProperties: false;
}

export interface ModelTool {
  name: string;
  description: string;
  schema: ObjectSchema;
  needsApproval: boolean;
  execute(input: Input, signal: AbortSignal | undefined): Promise<string>;
}

/** The model must repeat what is shown, and a part could mislead whoever approves it. */
const MAX_SHOWN = 4000;

function shown({ id, tool, arguments: args, stdin, labels = [] }: Call): Input {
  const text = stringify(stdin === undefined ? args : { ...args, stdin });
  const whole = text.length > MAX_SHOWN ? `[${text.length} characters, too long to show]` : text;
  const seen = labels.map(({ name, source }) => (source ? `${name}, from ${source}` : name));
  return { id, tool, arguments: whole, labels: seen.join("; ") };
}

function schemaOf(...names: string[]): ObjectSchema {
  const properties = Object.fromEntries(names.map((name) => [name, { type: "string" }]));
  return { type: "object", properties, required: names, additionalProperties: false };
}

/** Why `input` does not fit, if it does not. Every property is a string, and only `lang` has a default. */
export function inputFault({ properties }: ObjectSchema, input: unknown): string | undefined {
  const given = Object.entries(typeof input === "object" ? (input ?? {}) : {});
  const names = Object.keys(properties);
  const isKnown = given.every(([name, value]) => names.includes(name) && typeof value === "string");
  const isWhole = names.every((name) => name === "lang" || given.some(([key]) => key === name));
  return isKnown && isWhole ? undefined : `give the strings ${names.join(", ")}, and nothing else`;
}

export async function modelTools(sandbox: Sandbox, { name = "run", maxOutput }: ToolOptions): Promise<ModelTool[]> {
  const [approve, decline] = [`${name}_approve`, `${name}_decline`];
  const question = (call: Call) =>
    `[The script waits for the user's approval. To ask for it, call ${approve} with exactly ` +
    `${JSON.stringify(shown(call))}. If the user refuses, or you no longer want the call, call ${decline}.]`;

  const tell = async (work: () => Promise<Result>): Promise<string> => {
    try {
      const result = await work();
      const [call] = result.waiting;
      const text = await sandbox.textForModel(call ? { ...result, status: 0 } : result, maxOutput);
      return call ? `${text}\n${question(call)}` : text;
    } catch (error) {
      if (!(error instanceof ConfigError || error instanceof WaitingError)) throw error;
      const [call] = await sandbox.waiting();
      return `[not run: ${error.message}]${call ? `\n${question(call)}` : ""}`;
    }
  };

  const run = async ({ code = "", lang }: Input, signal: AbortSignal | undefined) => {
    // A process died between an answer and the resuming, or the embedder has answered for itself.
    const isAnswered = (await sandbox.suspended()) && (await sandbox.waiting()).length === 0;
    if (!isAnswered) return tell(() => sandbox.run(code, { lang: lang as Language, signal }));
    return `[not run, since an earlier script had to finish first. It gave:]\n${await tell(() => sandbox.resume({ signal }))}`;
  };
  const approveCall = async (input: Input, signal: AbortSignal | undefined) => {
    const call = (await sandbox.waiting()).find((waiting) => isDeepStrictEqual(shown(waiting), { ...input }));
    if (!call) throw new WaitingError("no call that waits has exactly that id, tool, arguments and labels");
    await sandbox.approve(call);
    return sandbox.resume({ signal });
  };
  const declineCall = async ({ id = "" }: Input, signal: AbortSignal | undefined) => {
    await sandbox.deny(id);
    return sandbox.resume({ signal });
  };

  const description = await sandbox.systemPrompt();
  const tools: ModelTool[] = [
    { name, description, schema: JSON.parse(addon.toolSchema()), needsApproval: false, execute: run },
    {
      name: approve,
      description: "Ask the user to approve the call that a script waits on. If they do, the script goes on.",
      schema: schemaOf("id", "tool", "arguments", "labels"),
      needsApproval: true,
      execute: (input, signal) => tell(() => approveCall(input, signal)),
    },
    {
      name: decline,
      description: "Let a script go on without the call that it waits on, which fails as denied.",
      schema: schemaOf("id"),
      needsApproval: false,
      execute: (input, signal) => tell(() => declineCall(input, signal)),
    },
  ];
  return (await sandbox.perform<boolean>({ do: "maySuspend" })).value ? tools : tools.slice(0, 1);
}
