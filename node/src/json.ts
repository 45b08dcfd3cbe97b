// JSON that loses nothing silently: an integer that a number cannot hold is a bigint.

import { randomUUID } from "node:crypto";

/** Stands before the digits of a bigint while it is a string. No data can know it. */
const MARK = randomUUID();
const MARKED = new RegExp(`"${MARK}(-?\\d+)"`, "g");
/** In a string every quote has a backslash before it. Escapes come first, so that none is taken for a string's end. */
const TOKEN = /\\.|"|-?\d+(?:\.\d+)?(?:[eE][-+]?\d+)?/g;

export function parse<T>(text: string): T {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  let isInString = false;
  const marked = text.replace(TOKEN, (token) => {
    if (token === '"') isInString = !isInString;
    const isLong = !isInString && /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token));
    return isLong ? `"${MARK}${token}"` : token;
  });
  const isMarked = (value: unknown): value is string => typeof value === "string" && value.startsWith(MARK);
  return JSON.parse(marked, (_, value) => (isMarked(value) ? BigInt(value.slice(MARK.length)) : value));
}

function simplify(_: string, value: unknown): unknown {
  if (typeof value === "bigint") return `${MARK}${value}`;
  if (typeof value === "number" && !Number.isFinite(value)) throw new TypeError(`JSON has no ${value}`);
  if (typeof value !== "object") return value;
  if (value instanceof Map) return Object.fromEntries(value);
  if (value instanceof Set) return [...value];
  if (value instanceof Promise) throw new TypeError("it holds a promise that was not awaited");
  if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) throw new TypeError("JSON has no bytes; use base64");
  return value;
}

/** JSON would leave these out, and a restriction that is left out restricts nothing. */
export function simplifySetting(key: string, value: unknown): unknown {
  if (typeof value === "function" || typeof value === "symbol") {
    throw new TypeError(`${key || "it"} is a ${typeof value}, and must be data`);
  }
  return simplify(key, value);
}

export function stringify(value: unknown, replacer = simplify): string {
  const text = JSON.stringify(value, replacer) ?? "null";
  return text.includes(MARK) ? text.replace(MARKED, "$1") : text;
}
