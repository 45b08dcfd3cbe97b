// Grants, ledgers and tokens. Every decision on them is made in Rust.

import { randomBytes } from "node:crypto";
import { stringify } from "./json.js";
import type * as native from "./native.js";
import { addon, natively } from "./native.js";
import { Callback, operate, port, valueOfOperation } from "./port.js";
import { listOf, refuseUndefined, type Time, toJson, toMilliseconds, toTable, toTime } from "./values.js";

/** Allows calls to the tools that fit a pattern. It has the keys of a manifest's `[[allow]]` table. */
export interface Allow {
  /** A name, in which `*` is one segment or a part of one, and `**` any number. */
  tool: string;
  except?: readonly string[];
  /** Constraints on arguments, such as `{ amount: "<=100", currency: ["USD", "EUR"] }`. */
  where?: Record<string, unknown>;
  /** Refuses calls that have any other argument. */
  only?: readonly string[];
  maxCalls?: number;
  /** Caps the sum of an argument over all calls. */
  maxTotal?: Record<string, number | bigint>;
  rate?: { calls: number; per: Time };
  /** Each call waits for a person's approval. */
  ask?: boolean;
  /** It fits only while the sandbox has none of these labels. */
  unless?: readonly string[];
  /** Names the grant in messages and in the ledger. */
  name?: string;
}

export type Grants = readonly (Allow | string)[];

/** @internal */
export function grantTables(grants: Grants | undefined): object[] {
  return listOf(grants, "allow").map((grant) => {
    if (typeof grant === "string") return { tool: grant };
    refuseUndefined(grant.where, "where");
    refuseUndefined(grant.maxTotal, "maxTotal");
    return { ...toTable(grant, "a grant"), rate: grant.rate && { ...grant.rate, per: toTime(grant.rate.per) } };
  });
}

/** An amount to add to an account, provided that the account then holds at most `limit`. */
export interface Charge {
  account: string;
  amount: bigint;
  limit: bigint;
  /** When the amount stops counting, in milliseconds since 1970. */
  lapses: number | null;
}

/** The first charge that does not fit, and what its account holds. */
export interface Shortfall {
  index: number;
  spent: bigint;
}

/** Counters for budgets, rates, revocations and used approvals. If a method throws, the call is denied. */
export interface Ledger {
  /** Applies all of `charges` or none, as one atomic step. Gives `null` if they all fit. */
  charge(charges: Charge[], now: number): Shortfall | null | Promise<Shortfall | null>;
  /** What `account` holds, less what has lapsed by `now`. */
  spent(account: string, now: number): bigint | Promise<bigint>;
}

/** A ledger that lasts as long as the process. */
export class MemoryLedger {
  readonly #native = new addon.Ledger(port);

  /** @internal */
  get native(): native.Handle<"ledger"> {
    return this.#native;
  }
}

interface Adopted {
  native: native.Handle<"ledger">;
  callback?: Callback;
}

/** The library tells ledgers apart by identity, so each is adopted once. */
const adopted = new WeakMap<Ledger, Adopted>();

/** @internal Whoever uses the result must also hold `ledger`. */
export function nativeLedger(ledger: Ledger | MemoryLedger): native.Handle<"ledger"> {
  if (ledger instanceof MemoryLedger) return ledger.native;
  const known = adopted.get(ledger) ?? adopt(ledger);
  adopted.set(ledger, known);
  return known.native;
}

function adopt(ledger: Ledger): Adopted {
  const callback = new Callback(async ({ kind, value }) => {
    if (kind === "spent") return { text: stringify(await ledger.spent(...(value as [string, number]))) };
    const [fields, now] = value as [[string, string, string, number | null][], number];
    const charges = fields.map(([account, amount, limit, lapses]) => {
      return { account, amount: BigInt(amount), limit: BigInt(limit), lapses };
    });
    // Only `null` lets the call through, and not a result that was forgotten.
    const shortfall = await ledger.charge(charges, now);
    return { text: stringify(shortfall === null ? null : [shortfall.index, shortfall.spent]) };
  });
  return { native: new addon.Ledger(port, callback.target), callback };
}

/** What a policy says to a call. A denial has a `reason` and a `message`. */
export interface Decision {
  verdict: "allowed" | "ask" | "denied";
  rule: string | null;
  reason?: string;
  message?: string;
}

/** Grants, and the ledger of what they have spent. Sandboxes that are given one policy share its budgets. */
export class Policy {
  /** @internal */
  readonly native: native.Policy;
  /** @internal What must live as long as this does. */
  readonly holds: unknown;

  constructor(grants: Grants = [], ledger: Ledger | MemoryLedger = new MemoryLedger()) {
    this.native = natively(() => new addon.Policy(toJson(grantTables(grants)), nativeLedger(ledger)));
    this.holds = ledger;
  }

  /** @internal */
  static wrap(policy: () => native.Policy, holds: unknown): Policy {
    return Object.assign(Object.create(Policy.prototype), { native: natively(policy), holds });
  }

  /** A policy for a sub-agent. A call must pass both it and this one, and is charged to both. */
  narrow(name: string, grants: Grants): Policy {
    return Policy.wrap(() => this.native.narrow(name, toJson(grantTables(grants))), this);
  }

  /** From now on denies every call under this policy, and all that are narrowed from it. */
  async revoke(): Promise<void> {
    await operate((target) => this.native.revoke(port, target));
  }

  /** What is granted, in plain words: a line for each grant. */
  describe(): string[] {
    return this.native.describe();
  }

  /** Decides on a call without making it. It is charged only with `spend`. */
  decide(tool: string, args: Record<string, unknown>, { spend = false } = {}): Promise<Decision> {
    return valueOfOperation((target) => this.native.decide(port, target, tool, toJson(args), spend));
  }
}

/** How long a token lasts. */
export interface Lifetime {
  expiresIn: Time;
}

function sign(from: string, narrows: boolean, grants: Grants, lifetime: Lifetime): Token {
  const [tables, next] = [toJson(grantTables(grants)), SecretKey.generate().text];
  const expires = () => Date.now() + toMilliseconds(lifetime.expiresIn);
  return new Token(natively(() => addon.signToken(from, narrows, tables, expires(), next)));
}

/** Issues tokens. Its text is `ed25519-secret:` and 64 hex digits, and is left out when it is logged. */
export class SecretKey {
  readonly #text: string;
  readonly publicKey: string;

  constructor(text: string) {
    this.#text = text;
    this.publicKey = natively(() => addon.publicKey(text));
  }

  static generate(): SecretKey {
    return new SecretKey(`ed25519-secret:${randomBytes(32).toString("hex")}`);
  }

  get text(): string {
    return this.#text;
  }

  issue(grants: Grants, lifetime: Lifetime): Token {
    return sign(this.#text, false, grants, lifetime);
  }
}

/** Signed grants. Whoever has the text has them, and can narrow them offline. */
export class Token {
  readonly #text: string;

  constructor(text: string) {
    this.#text = text;
  }

  get text(): string {
    return this.#text;
  }

  /** A token for the calls that both this one and `grants` allow. */
  narrow(grants: Grants, lifetime: Lifetime): Token {
    return sign(this.#text, true, grants, lifetime);
  }

  /** Its policy, if one of these public keys issued it. Give one ledger wherever it may be presented. */
  verify(trusted: readonly string[], ledger: Ledger | MemoryLedger): Policy {
    return Policy.wrap(() => addon.Policy.fromToken(this.#text, trusted, nativeLedger(ledger)), ledger);
  }
}
