// The embedder's functions, as tools and commands.

import { ConfigError, ToolError } from "./errors.js";
import { stringify } from "./json.js";
import type * as native from "./native.js";
import type { Answer } from "./port.js";
import { readSchema, type Schema } from "./schema.js";
import { entriesOf, listOf, toBytes } from "./values.js";

/** What a handler is told of its call. The second name of each is the AI SDK's. */
export interface CallContext {
  /** No other call has it, so it serves as an idempotency key. */
  id: string;
  toolCallId: string;
  /** Aborted once the script no longer waits for the answer. */
  signal: AbortSignal;
  abortSignal: AbortSignal;
  messages: never[];
}

// biome-ignore lint/suspicious/noExplicitAny: a handler declares its own argument type, which its schema checks.
type Arguments = any;

/** Something that scripts may call, once a grant allows it. An AI SDK tool is one. */
export interface Tool {
  description?: string | undefined;
  /** JSON Schema, or a Standard Schema such as Zod's. Arguments that it does not name are refused. */
  inputSchema?: Schema | undefined;
  /** Shown to models, and not checked. */
  outputSchema?: Schema | undefined;
  /** Arguments to keep out of the audit log. */
  redact?: readonly string[] | undefined;
  /** Calls for which this holds are refused unless a grant with `ask` has had them approved. */
  needsApproval?: boolean | ((args: Arguments, context: CallContext) => boolean | PromiseLike<boolean>) | undefined;
  execute?: ((args: Arguments, context: CallContext) => unknown) | undefined;
}

export type ToolFunction = NonNullable<Tool["execute"]>;

/** Plain output has status 0. */
export type CommandOutput =
  string | Uint8Array | undefined | { stdout?: string | Uint8Array; stderr?: string | Uint8Array; status?: number };

export type CommandFunction = (
  args: string[],
  stdin: Buffer,
  context: CallContext,
) => CommandOutput | Promise<CommandOutput>;

/** A function that scripts run as a command. It is granted as a tool, with `{ args: [...] }`. */
export interface Command {
  description?: string;
  /** False for one that takes no input, so that it neither waits for any nor uses it up. */
  stdin?: boolean;
  execute: CommandFunction;
}

/** @internal */
export interface Request {
  index: number;
  id: string;
  tool: string;
  arguments: Record<string, unknown>;
  approved: boolean;
}

/** @internal */
export interface Handler {
  fields: object;
  handle(request: Request, stdin: Buffer, context: CallContext, policy: () => native.Policy): Promise<Answer>;
}

/** @internal */
export function readHandlers(
  tools: Record<string, Tool | ToolFunction> | undefined,
  commands: Record<string, Command | CommandFunction> | undefined,
): Handler[] {
  const whole = <T extends { execute?: unknown }>(name: string, given: T | T["execute"]): T => {
    const definition = (typeof given === "function" ? { execute: given } : given) as T | null;
    if (typeof definition?.execute === "function") return definition;
    throw new ConfigError(`${name} needs an \`execute\` function`);
  };
  return [
    ...entriesOf(tools, "tools").map(([name, tool]) => readTool(name, whole<Tool>(name, tool))),
    ...entriesOf(commands, "commands").map(([name, command]) => readCommand(name, whole<Command>(name, command))),
  ];
}

function readTool(name: string, tool: Tool): Handler {
  const { json: inputSchema, parse } = readSchema(tool.inputSchema, "input");
  const outputSchema = readSchema(tool.outputSchema, "output").json;
  const redact = listOf(tool.redact, "redact");
  return {
    fields: { name, description: tool.description ?? "", inputSchema, outputSchema, redact },
    async handle(request, _, context, policy) {
      const args = parse ? await parseChecked(request, parse, policy) : request.arguments;
      const { needsApproval } = tool;
      if (
        !request.approved &&
        (typeof needsApproval === "function" ? await needsApproval(args, context) : needsApproval)
      ) {
        throw new ToolError("the tool needs approval, and its grant does not ask for any; tell the user");
      }
      const result = await lastOf(await tool.execute?.(args, context));
      return sendable(() => ({ text: stringify(result) }));
    },
  };
}

/** A schema may fill in defaults and transform, but not so as to get a value past a grant. */
async function parseChecked(
  { tool, arguments: args }: Request,
  parse: (value: unknown) => Promise<unknown>,
  policy: () => native.Policy,
): Promise<unknown> {
  const checked = stringify(args);
  const parsed = await parse(args).catch((error) => {
    throw new ToolError(`bad arguments: ${error?.message ?? error}`);
  });
  const changed = stringify(parsed);
  if (changed === checked || policy().holdsAfterChange(tool, checked, changed)) return parsed;
  throw new ToolError("its schema changes an argument into one that the grant did not allow; nothing was done");
}

/** An AI SDK tool may yield early results before its final one. */
async function lastOf(result: unknown): Promise<unknown> {
  if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return result;
  let last: unknown;
  for await (last of result as AsyncIterable<unknown>);
  return last;
}

function readCommand(name: string, command: Command): Handler {
  return {
    fields: { name, description: command.description ?? "", redact: [], stdin: command.stdin ?? true },
    async handle(request, stdin, context) {
      const output = (await command.execute((request.arguments.args ?? []) as string[], stdin, context)) ?? "";
      const whole = typeof output === "object" && !(output instanceof Uint8Array) ? output : { stdout: output };
      const { stdout = "", stderr = "", status = 0 } = whole;
      return sendable(() => ({
        text: `${status & 255}`,
        bytes: [toBytes(stdout, "stdout"), toBytes(stderr, "stderr")],
      }));
    },
  };
}

/** By now the call has been made, so it must not be reported as failed. */
function sendable(encode: () => Answer): Answer {
  try {
    return encode();
  } catch (error) {
    return { failure: "lost", text: `its result cannot be sent: ${(error as Error).message}` };
  }
}

/** @internal Errors are told by name, since an app may load this package both as a module and through `require`. */
export function failureOf(error: unknown): Answer {
  if (!(error instanceof Error)) return { failure: "failed", text: typeof error === "string" ? error : "it threw" };
  const isUnknown = ["OutcomeUnknownError", "TimeoutError", "AbortError"].includes(error.name);
  const isOurs = ["OutcomeUnknownError", "ToolError"].includes(error.name);
  return {
    failure: isUnknown ? "unknown" : "failed",
    text: isOurs ? error.message : `${error.name}: ${error.message}`,
  };
}
