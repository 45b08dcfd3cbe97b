// The kinds of schema that a tool may have: JSON Schema, Standard Schema, and the AI SDK's wrappers.

import { ConfigError } from "./errors.js";

type Issue = { readonly message: string; readonly path?: readonly (PropertyKey | { key: PropertyKey })[] | undefined };
type Validated<T> = { readonly value: T; readonly issues?: undefined } | { readonly issues: readonly Issue[] };
type Converter = (options: { target: "draft-2020-12" }) => Record<string, unknown>;

/** The part of https://standardschema.dev that is used here. */
export interface StandardSchema<T = unknown> {
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => Validated<T> | Promise<Validated<T>>;
    readonly jsonSchema?: { readonly input: Converter; readonly output: Converter };
  };
}

interface AiSchema {
  jsonSchema: object;
  validate?: (value: unknown) => PromiseLike<{ success: boolean; value?: unknown; error?: Error }>;
}

export type Schema = StandardSchema | object;

/** @internal */
export interface Reading {
  /** For the host to check, and to show to the model. */
  json?: object | undefined;
  /** Gives the parsed value, or throws the reason. */
  parse?: ((value: unknown) => Promise<unknown>) | undefined;
}

/** @internal */
export function readSchema(schema: Schema | undefined, side: "input" | "output"): Reading {
  if (schema === undefined) return {};
  if ("~standard" in schema) return readStandard((schema as StandardSchema)["~standard"], side);
  if (typeof schema === "function") return readSchema(schema(), side);
  if (!(Symbol.for("vercel.ai.schema") in schema)) return { json: schema };
  const { jsonSchema: json, validate } = schema as unknown as AiSchema;
  if ("then" in json) throw new ConfigError("a schema is still a promise; await its `jsonSchema`, and give that");
  const parse = async (value: unknown) => {
    const result = await validate?.(value);
    if (result?.success) return result.value;
    throw result?.error;
  };
  return { json, parse: validate && parse };
}

function readStandard(standard: StandardSchema["~standard"], side: "input" | "output"): Reading {
  const parse = async (value: unknown) => {
    const result = await standard.validate(value);
    if (!result.issues) return result.value;
    throw new Error(result.issues.map(describe).join("; "));
  };
  try {
    return { json: standard.jsonSchema?.[side]({ target: "draft-2020-12" }), parse };
  } catch {
    // It has a type that JSON Schema lacks, such as a date. `parse` still checks every call.
    return { parse };
  }
}

function describe({ message, path = [] }: Issue): string {
  const place = path.map((step) => String(typeof step === "object" ? step.key : step)).join(".");
  return place ? `${place}: ${message}` : message;
}
