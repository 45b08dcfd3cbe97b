// What a sandbox is given from outside. Names and values are those of a manifest, in camel case.

import { ConfigError } from "./errors.js";
import { type FileSystem, serveFiles } from "./files.js";
import { type Grants, grantTables, type Ledger, type MemoryLedger, nativeLedger, type Policy } from "./grants.js";
import type * as native from "./native.js";
import { addon, natively } from "./native.js";
import { port } from "./port.js";
import type { Approval, Call } from "./result.js";
import { type Audit, Engine, Manifest, type Program } from "./shared.js";
import {
  type Command,
  type CommandFunction,
  type Handler,
  readHandlers,
  type Tool,
  type ToolFunction,
} from "./tools.js";
import type { HostPath, Size, Time } from "./values.js";
import { entriesOf, listOf, refuseUnknown, toBytes, toJson, toPath, toTable, toTime } from "./values.js";

/** `docs/limits.md` says what each counts. */
export interface Limits {
  timeout?: Time;
  memory?: Size;
  output?: Size;
  fileBytes?: Size;
  files?: number;
  processes?: number;
  descriptors?: number;
  pendingCalls?: number;
  stack?: Size;
  nesting?: number;
  script?: Size;
  toolArguments?: Size;
  toolResult?: Size;
  requests?: number;
  httpBody?: Size;
  journal?: Size;
  audit?: Size;
}

export interface System {
  /** `"real"`, `"off"`, or a start such as `"2026-01-01T00:00:00Z"`. */
  clock?: string | Date;
  /** `"real"`, `"off"`, or a seed. */
  random?: "real" | "off" | number;
  stdin?: boolean;
  stdout?: boolean;
  stderr?: boolean;
  cwd?: string;
  writable?: readonly string[];
}

/** Shows `host` at the absolute `path`, less what fits a glob in `deny`. Likely secrets are unreadable unless in `show`. */
export interface Mount {
  host: HostPath | FileSystem;
  path: string;
  mode?: "ro" | "rw" | "overlay";
  deny?: readonly string[];
  writable?: readonly string[];
  show?: readonly string[];
  quota?: Size;
  /** Once the sandbox has one of these labels, no change reaches the host. */
  unless?: readonly string[];
}

/** Lets scripts make HTTP requests under `url`. */
export interface Net {
  url: string;
  methods?: readonly string[];
  headers?: Record<string, string>;
  /** For each header, a prefix and a secret that scripts never see: `["Bearer ", token]`. */
  credentials?: Record<string, readonly [string, string]>;
  /** Private addresses that the host name may resolve to. */
  addresses?: readonly string[];
  /** PEM text of the authorities to trust, in place of the usual ones. */
  rootCertificates?: string;
  ask?: boolean;
  unless?: readonly string[];
}

/** The sandbox gets this label, for good, when data from any of these tools, mounts or URLs reaches it. */
export interface Label {
  name: string;
  tools?: readonly string[];
  mounts?: readonly string[];
  urls?: readonly string[];
}

/** `"suspend"` suspends the run, as having no callback does. Whatever else is not an approval is a denial. */
export type Answer = boolean | Approval | "suspend";

/** Warns, or stops the run, at `count` events of one kind within a time. */
export interface Alert {
  on: "denied" | "probe" | "call" | "request" | "limit" | "bytes";
  count: number;
  within: Time;
  action?: "warn" | "stop";
}

export interface Options {
  /** By name, such as `"billing/refund"`. Each is denied until a grant allows it. */
  tools?: Record<string, Tool | ToolFunction>;
  commands?: Record<string, Command | CommandFunction>;
  programs?: readonly Program[];
  /** `packages` are pure-Python wheels or directories, which scripts can import from. */
  python?: { packages?: readonly string[] };
  /** The first that fits a call, and has budget left, is used. */
  allow?: Grants;
  labels?: readonly Label[];
  /** Sandboxes that share a ledger share their labels, unless this differs. */
  labelScope?: string;
  /** Grants whose budgets are shared with other sandboxes. `allow` then narrows it. */
  policy?: Policy;
  ledger?: Ledger | MemoryLedger;
  /** A TOML file of grants and limits. The other options add to it, or override it. */
  manifest?: HostPath | Manifest;
  limits?: Limits;
  system?: System;
  /** Variables for scripts. The host's own never enter. */
  env?: Record<string, string>;
  mounts?: readonly Mount[];
  net?: readonly Net[];
  audit?: Audit;
  /** Your own fields for each record, such as a tenant. */
  auditFields?: Record<string, string>;
  alerts?: readonly Alert[];
  /** Asked about each call under `ask`. Without it, such a call suspends the run. */
  onApproval?: (call: Call, context: { signal: AbortSignal }) => Answer | Promise<Answer>;
  /** Authenticates snapshots, and restores only those made with it. */
  snapshotKey?: string | Uint8Array;
  engine?: Engine;
}

const IN_TABLES = ["python", "allow", "labels", "limits", "system", "env", "mounts", "net", "alerts"] as const;
const HANDLES = ["tools", "commands", "programs", "policy", "ledger", "manifest", "audit", "onApproval", "snapshotKey"];
const NAMES = [...IN_TABLES, ...HANDLES, "engine", "labelScope", "auditFields"];

let defaultEngine: Engine | undefined;

/** @internal A sandbox's options, read once and shared with its forks. It holds all that the addon may call. */
export class Setup {
  readonly options: Options;
  readonly handlers: Handler[];
  readonly #holds: unknown[] = [];

  constructor(options: Options) {
    refuseUnknown(options, NAMES, "Sandbox");
    if (options.onApproval !== undefined && typeof options.onApproval !== "function") {
      throw new ConfigError("onApproval takes a function");
    }
    this.options = { ...options };
    this.handlers = natively(() => readHandlers(options.tools, options.commands));
  }

  builder(): native.Builder {
    return natively(() => this.#builder(this.options));
  }

  #builder(options: Options): native.Builder {
    if (!options.engine) defaultEngine ??= new Engine();
    const builder = new addon.Builder(((options.engine ?? defaultEngine) as Engine).native);
    const { manifest } = options;
    if (manifest !== undefined) {
      builder.manifest(manifest instanceof Manifest ? manifest.native : new addon.Manifest(toPath(manifest)));
    }
    if (IN_TABLES.some((name) => options[name] !== undefined)) builder.settings(toJson(tables(options)));
    if (this.handlers.length > 0) builder.tools(toJson(this.handlers.map((handler) => handler.fields)));
    for (const program of listOf(options.programs, "programs")) builder.program(program.native);
    for (const { host, ...mount } of options.mounts ?? []) {
      if (isOnHost(host)) continue;
      const callback = serveFiles(host);
      this.#holds.push(callback);
      builder.mountCustom(port, callback.target, toJson(mount));
    }
    if (options.policy !== undefined) builder.policy(options.policy.native);
    if (options.ledger !== undefined) builder.ledger(nativeLedger(options.ledger));
    if (options.audit !== undefined) builder.audit(options.audit.native);
    for (const [name, value] of entriesOf(options.auditFields, "auditFields")) builder.auditField(name, value);
    if (options.labelScope !== undefined) builder.labelScope(options.labelScope);
    if (options.snapshotKey !== undefined) builder.snapshotKey(toBytes(options.snapshotKey, "snapshotKey"));
    if (options.onApproval) builder.askForApprovals();
    return builder;
  }
}

function isOnHost(host: Mount["host"]): host is HostPath {
  return typeof host === "string" || host instanceof URL;
}

function tables(options: Options): object {
  const net = ({ rootCertificates, ...rule }: Net) => ({ ...rule, root_certificates_pem: rootCertificates });
  const mount = ({ host, ...rest }: Mount) => (isOnHost(host) ? [{ ...rest, host: toPath(host) }] : []);
  return {
    python: options.python,
    allow: grantTables(options.allow),
    label: options.labels,
    limits: { ...toTable(options.limits, "limits"), timeout: toTime(options.limits?.timeout) },
    system: options.system,
    env: options.env,
    mount: listOf(options.mounts, "mounts").flatMap(mount),
    net: listOf(options.net, "net").map(net),
    alert: listOf(options.alerts, "alerts").map((alert) => ({ ...alert, within: toTime(alert.within) })),
  };
}
