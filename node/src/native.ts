// Finds and loads the addon, and gives its types. `node/rust` has its source.

import { existsSync, realpathSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { directory } from "../native/directory.cjs";
import { EngineError, translate } from "./errors.js";

/** An object that only the addon can look into. */
export type Handle<Name> = { readonly handle?: Name };

export type Deliver = (target: number, kind: string, question: number, json: string, bytes: (Buffer | null)[]) => void;

export interface Port {
  answer(question: number, failure: string | null, text: string, bytes: Uint8Array[]): void;
  cancel(target: number): void;
}

export interface Engine {
  liveSandboxes(): number;
  replay(port: Port, target: number, recording: Uint8Array): void;
}

export interface Manifest {
  startServers(port: Port, target: number): void;
}

export interface Audit {
  head(port: Port, target: number): void;
}

export interface Policy {
  narrow(name: string, grants: string): Policy;
  describe(): string[];
  holdsAfterChange(tool: string, checked: string, changed: string): boolean;
  revoke(port: Port, target: number): void;
  decide(port: Port, target: number, tool: string, args: string, spend: boolean): void;
}

export interface Store {
  perform(port: Port, target: number, operation: string): void;
  connect(port: Port, target: number, url: string): void;
  forConversation(tenant: string, conversation: string, builder: Builder): string;
}

export interface Builder {
  manifest(manifest: Manifest): void;
  settings(tables: string): void;
  tools(tools: string): void;
  mountCustom(port: Port, target: number, table: string): void;
  program(program: Handle<"program">): void;
  policy(policy: Policy): void;
  ledger(ledger: Handle<"ledger">): void;
  audit(audit: Audit): void;
  auditField(name: string, value: string): void;
  labelScope(scope: string): void;
  askForApprovals(): void;
  snapshotKey(secret: Uint8Array): void;
  acceptNewLedger(): void;
}

export interface Sandbox {
  build(builder: Builder): void;
  restore(port: Port, target: number, builder: Builder, snapshot: Uint8Array): void;
  open(port: Port, target: number, builder: Builder, store: Store, name: string): void;
  forkInto(port: Port, target: number, fork: Sandbox, policy: Policy | undefined): void;
  id(): string;
  policy(): Policy;
  run(port: Port, target: number, isCancelled: boolean, options: string, code: Uint8Array, stdin: Uint8Array): void;
  perform(port: Port, target: number, operation: string, bytes: Uint8Array): void;
  interrupted(port: Port, target: number): void;
  close(port: Port, target: number): void;
}

interface Addon {
  Port: new (deliver: Deliver) => Port;
  Engine: new (directory: string, options?: string) => Engine;
  Program: new (name: string, wasm: string | Uint8Array) => Handle<"program">;
  Manifest: new (path: string) => Manifest;
  Audit: {
    new (port: Port, sink: string | number, guestEvents: boolean): Audit;
    verify(port: Port, target: number, path: string): void;
  };
  Ledger: new (port: Port, target?: number) => Handle<"ledger">;
  Policy: {
    new (grants: string, ledger: Handle<"ledger">): Policy;
    fromToken(token: string, trusted: readonly string[], ledger: Handle<"ledger">): Policy;
  };
  Store: { new (path?: string): Store; on(port: Port, target: number): Store; unconnected(): Store };
  Builder: new (engine: Engine) => Builder;
  Sandbox: new () => Sandbox;
  publicKey(secret: string): string;
  parseMilliseconds(text: string): number;
  signToken(from: string, narrows: boolean, grants: string, expires: number, next: string): string;
  toolSchema(): string;
}

const ADDON = "wardian.node";

/** A bundler cannot take native code along, so a bundle uses that of the installed package. */
function findDirectory(): string {
  if (directory !== undefined && existsSync(join(directory, ADDON))) return directory;
  try {
    const bundle = directory === undefined ? realpathSync(process.argv[1] ?? "") : join(directory, "bundle");
    return join(dirname(createRequire(bundle).resolve("wardian/package.json")), "node", "native");
  } catch (cause) {
    throw new EngineError(`${ADDON} is missing; a bundled app needs the wardian package installed above it`, { cause });
  }
}

export const nativeDirectory: string = findDirectory();
export const addon: Addon = createRequire(join(nativeDirectory, ADDON))(`./${ADDON}`);

/** Gives the addon's errors their classes. */
export function natively<T>(call: () => T): T {
  try {
    return call();
  } catch (error) {
    throw translate(error);
  }
}
