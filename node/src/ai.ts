// A sandbox in the form that each agent framework wants. None of them is imported: the shapes are plain objects.

import {
  type Input,
  inputFault,
  type ModelTool,
  modelTools,
  type ObjectSchema,
  type ToolOptions,
} from "./model-tools.js";
import type { Sandbox } from "./sandbox.js";

export type { ToolOptions };

/** A tool of the Vercel AI SDK. */
export interface AiTool {
  description: string;
  inputSchema: {
    "~standard": {
      version: 1;
      vendor: string;
      types?: { input: Input; output: Input };
      validate(value: unknown): { value: Input } | { issues: { message: string }[] };
      jsonSchema: { input(): Record<string, unknown>; output(): Record<string, unknown> };
    };
  };
  needsApproval: boolean;
  execute(input: Input, options: { abortSignal?: AbortSignal }): Promise<string>;
}

/** The `tools` for the Vercel AI SDK's `generateText`, `streamText` or `ToolLoopAgent`. */
export async function aiTools(sandbox: Sandbox, options: ToolOptions = {}): Promise<Record<string, AiTool>> {
  const adapt = ({ description, schema, needsApproval, execute }: ModelTool): AiTool => {
    const validate = (value: unknown) => {
      const message = inputFault(schema, value);
      return message ? { issues: [{ message }] } : { value: value as Input };
    };
    const json = () => ({ ...structuredClone(schema) });
    return {
      description,
      inputSchema: {
        "~standard": { version: 1, vendor: "wardian", validate, jsonSchema: { input: json, output: json } },
      },
      needsApproval,
      execute: (input, { abortSignal }) => execute(input, abortSignal),
    };
  };
  return Object.fromEntries((await modelTools(sandbox, options)).map((tool) => [tool.name, adapt(tool)]));
}

/** A function tool of the OpenAI Agents SDK. */
export interface AgentsTool {
  type: "function";
  name: string;
  description: string;
  parameters: ObjectSchema;
  strict: true;
  needsApproval(): Promise<boolean>;
  isEnabled(): Promise<boolean>;
  invoke(context: unknown, input: string, details?: { signal?: AbortSignal }): Promise<string>;
}

/** The `tools` for an `Agent` of the OpenAI Agents SDK. */
export async function agentsTools(sandbox: Sandbox, options: ToolOptions = {}): Promise<AgentsTool[]> {
  return (await modelTools(sandbox, options)).map(({ name, description, schema, needsApproval, execute }) => ({
    type: "function",
    name,
    description,
    parameters: schema,
    strict: true,
    needsApproval: async () => needsApproval,
    isEnabled: async () => true,
    // The SDK has answered for itself any input that is not JSON.
    async invoke(_, text, details) {
      const input = JSON.parse(text);
      const fault = inputFault(schema, input);
      return fault ? `[not run: ${fault}]` : execute(input, details?.signal);
    },
  }));
}

/** What `bash-tool` takes as its `sandbox`. */
export interface BashToolSandbox {
  executeCommand(command: string): Promise<{ stdout: string; stderr: string; exitCode: number }>;
  readFile(path: string): Promise<string>;
  writeFiles(files: { path: string; content: string | Uint8Array }[]): Promise<void>;
}

/** `bash-tool` has no approvals, so a call under `ask` is denied unless the sandbox has `onApproval`. */
export function bashToolSandbox(sandbox: Sandbox): BashToolSandbox {
  return {
    async executeCommand(command) {
      let result = await sandbox.run(command);
      let { stdout, stderr } = result;
      while (result.waiting.length > 0) {
        for (const call of result.waiting) await sandbox.deny(call);
        result = await sandbox.resume();
        stdout += result.stdout;
        stderr += result.stderr;
      }
      return { stdout, stderr, exitCode: result.status };
    },
    readFile: (path) => sandbox.readFile(path, "utf8"),
    async writeFiles(files) {
      for (const { path, content } of files) await sandbox.writeFile(path, content);
    },
  };
}
