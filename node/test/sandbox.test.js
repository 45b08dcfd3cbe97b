import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { test } from "node:test";
import * as wardian from "wardian";
import { Audit, Engine, Manifest, MemoryLedger, Policy, Program, Sandbox, SecretKey, Token } from "wardian";
import { COMMAND, temporaryDirectory } from "./support.js";

const ok = { ok: () => "done" };

test("files and variables last, and bytes pass unchanged", async () => {
  const box = new Sandbox({ env: { WHO: "José" } });
  const bytes = Buffer.from([0xef, 0xbb, 0xbf, 0, 255, 10]);
  await box.writeFile("d/in", bytes);
  await box.run("x=1; cp d/in d/out");
  assert.deepEqual(await box.readFile("/workspace/d/out"), bytes);
  assert.deepEqual((await box.run("cat", { stdin: bytes })).stdoutBytes, bytes);
  assert.equal((await box.run("echo $x $WHO $1", { args: ["a b"] })).stdout, "1 José a b\n");
  await box.removeFile("d/in");
  assert.deepEqual(await box.listDirectory("d"), ["out"]);
  await assert.rejects(box.readFile("d/in"), { name: "FileError", code: "ENOENT" });
  await box.reset();
  assert.deepEqual(await box.listDirectory(), []);
});

test("calls take turns in the order made", async () => {
  const box = new Sandbox();
  const reused = Buffer.from("kept");
  const calls = [box.run("sleep 0.02; echo 1 > f"), box.writeFile("g", reused), box.run("echo 2 >> f; cat f g")];
  reused.fill(0);
  assert.equal((await Promise.all(calls))[2].stdout, "1\n2\nkept");
});

test("output streams in whole characters, and the result has it too", async () => {
  const pieces = [];
  const script = "printf '\\303'; sleep 0.01; printf '\\251'; echo e >&2";
  const result = await new Sandbox().run(script, { onStdout: (text) => pieces.push(text) });
  assert.deepEqual([pieces, result.stdout, result.stderr], [["é"], "é", "e\n"]);
});

test("a callback that throws stops the run, and the error is the caller's", async () => {
  const box = new Sandbox();
  const onStdout = () => assert.fail("mine");
  await assert.rejects(box.run("echo a; sleep 100", { onStdout }), /mine/);
  assert.equal((await box.run("echo b")).stdout, "b\n");
});

test("a signal cancels a run and keeps its files, also one that has not begun", async () => {
  const box = new Sandbox();
  const controller = new AbortController();
  const { signal } = controller;
  const result = await box.run("echo 1 > f; echo; while :; do :; done", { signal, onStdout: () => controller.abort() });
  assert.deepEqual([result.status, result.stopped], [130, "cancelled"]);
  assert.equal((await box.run("rm f", { signal })).status, 130);
  assert.equal(await box.readFile("f", "utf8"), "1\n");
});

test("times are milliseconds, or text", async () => {
  for (const timeout of [30, "30ms"]) {
    assert.match((await new Sandbox({ limits: { timeout } }).run("sleep 100")).stderr, /time limit of 30ms/);
  }
  assert.match((await new Sandbox().run("sleep 100", { timeout: 30 })).stderr, /time limit of 30ms/);
});

test("each mistake of the caller's is a typed error", async () => {
  const mistakes = [
    null,
    { alow: [] },
    { allow: "x" },
    { allow: [{ tool: "x", maxCall: 1 }] },
    { allow: [{ tool: "x", where: { a: Number.NaN } }] },
    { limits: { memory: 1 } },
    { limits: { timeout: -1 } },
    { tools: [() => 1] },
    { tools: { x: {} } },
    { tools: { x: { execute() {}, inputSchema: { type: 7 } } } },
    { env: { "a b": "c" } },
    { mounts: [{ host: 5, path: "/m" }] },
    { mounts: [{ host: "/no/such/directory", path: "/m" }] },
    { net: [{ url: "nonsense" }] },
    { policy: {} },
    { engine: 1 },
    { onApproval: true },
  ];
  for (const options of mistakes)
    assert.throws(() => new Sandbox(options), wardian.ConfigError, JSON.stringify(options));
  assert.throws(() => new Sandbox({ limits: { fileByte: 1 } }), /`fileBytes`/);
  const box = new Sandbox();
  const calls = [
    () => box.run(5),
    () => box.run("", { lang: "cobol" }),
    () => box.run("", { timeOut: 1 }),
    () => box.run("", { signal: 1 }),
    () => box.run("", { args: [1] }),
    () => box.readFile(),
    () => box.writeFile("f", {}),
    () => box.fork({}),
    () => box.overlay("/none").diff(),
  ];
  for (const call of calls) await assert.rejects(call, wardian.ConfigError, String(call));
  await assert.rejects(box.resume(), wardian.WaitingError);
  await assert.rejects(Sandbox.restore(Buffer.from("junk")), wardian.StorageError);
  await box[Symbol.asyncDispose]();
  await box.close();
  await assert.rejects(box.run("true"), wardian.ClosedError);
});

test("forks and snapshots copy files, and never refill a budget", async () => {
  const options = { tools: ok, allow: [{ tool: "ok", maxCalls: 1 }], ledger: new MemoryLedger() };
  const box = new Sandbox(options);
  await box.run("echo 1 > f; tool ok");
  const snapshot = await box.snapshot();
  for (const copy of [await box.fork(), await Sandbox.restore(snapshot, options)]) {
    assert.equal((await copy.run("cat f; rm f; tool ok; echo $?")).stdout, "1\n126\n");
  }
  await assert.rejects(Sandbox.restore(snapshot, { ...options, ledger: undefined }), wardian.StorageError);
  assert.equal((await (await box.fork(new Policy(["ok"]))).run("cat f; tool ok")).status, 0);
});

test("policies and tokens narrow, share and revoke", async () => {
  const key = SecretKey.generate();
  const token = key.issue([{ tool: "ok", rate: { calls: 2, per: 60_000 } }], { expiresIn: 60_000 });
  const narrowed = new Token(token.narrow([{ tool: "ok", only: [] }], { expiresIn: 1000_000 }).text);
  const policy = narrowed.verify([key.publicKey], new MemoryLedger());
  const status = async (script) => (await new Sandbox({ tools: ok, policy }).run(script)).status;
  assert.deepEqual([await status("tool ok --x 1"), await status("tool ok"), await status("tool ok")], [126, 0, 0]);
  assert.equal((await policy.decide("ok", {})).reason, "rate");
  await policy.revoke();
  assert.equal((await policy.decide("ok", {})).reason, "revoked");
  assert.throws(() => token.verify([SecretKey.generate().publicKey], new MemoryLedger()), wardian.TokenError);
});

test("a ledger of the caller's is charged, and one that fails denies", async (t) => {
  t.mock.method(process, "emitWarning", () => {});
  const accounts = new Map();
  const ledger = {
    spent: async (account) => accounts.get(account) ?? 0n,
    async charge(charges) {
      const index = charges.findIndex(({ account, amount, limit }) => (accounts.get(account) ?? 0n) + amount > limit);
      if (index >= 0) return { index, spent: accounts.get(charges[index].account) };
      for (const { account, amount } of charges) accounts.set(account, (accounts.get(account) ?? 0n) + amount);
      return null;
    },
  };
  const status = async (ledger) =>
    (await new Sandbox({ tools: ok, allow: [{ tool: "ok", maxCalls: 1 }], ledger }).run("tool ok")).status;
  assert.deepEqual([await status(ledger), await status(ledger)], [0, 126]);
  assert.equal(await status({ spent: () => 0n, charge() {} }), 126);
});

test("an overlay is reviewed, applied, and refuses a conflict", async (t) => {
  const host = temporaryDirectory(t, { f: "one\n", ".env": "KEY=1\n" });
  const box = new Sandbox({ mounts: [{ host, path: "/repo", mode: "overlay" }] });
  assert.notEqual((await box.run("echo two >> /repo/f; cat /repo/.env")).status, 0);
  const overlay = box.overlay("/repo");
  assert.match((await overlay.diff()).toString(), /^\+two$/m);
  assert.deepEqual(await overlay.apply(), [{ path: "f", kind: "modified", conflicts: false }]);
  assert.equal(readFileSync(join(host, "f"), "utf8"), "one\ntwo\n");
  await box.run("sed -i s/one/1/ /repo/f");
  writeFileSync(join(host, "f"), "uno\ntwo\n");
  await assert.rejects(overlay.apply(), { name: "ConflictError", paths: ["f"] });
  await overlay.discard();
  assert.deepEqual(await overlay.changes(), []);
});

test("a file system of the caller's is read and written", async () => {
  const files = new Map([["a", Buffer.from("hello\n")]]);
  const entry = (name) => ({ kind: "file", size: files.get(name).length });
  const host = {
    async stat(path) {
      if (!files.has(path)) throw Object.assign(new Error("no"), { code: "ENOENT" });
      return entry(path);
    },
    list: () => Object.fromEntries([...files.keys()].map((name) => [name, entry(name)])),
    read: (path, offset, length) => files.get(path).subarray(offset, offset + length),
    write: (path, offset, data) => void files.set(path, Buffer.concat([files.get(path).subarray(0, offset), data])),
  };
  const box = new Sandbox({ mounts: [{ host, path: "/m", mode: "rw" }] });
  const { stdout, stderr } = await box.run("ls /m; echo more >> /m/a; cat /m/a /m/b; rm /m/a");
  assert.equal(stdout, "a\nhello\nmore\n");
  assert.match(stderr, /No such file.*\n.*Read-only/);
});

test("a request gets its credential, which the script never sees", async (t) => {
  const server = createServer((request, response) => response.end(request.headers.authorization));
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  t.after(() => server.close().closeAllConnections());
  const url = `http://127.0.0.1:${server.address().port}/`;
  const net = [{ url, credentials: { Authorization: ["Bearer ", "s3cr3t-9f8e7d6c5b4a"] } }];
  assert.match((await new Sandbox({ net }).run(`curl -s ${url}`)).stdout, /^Bearer \*+$/);
});

test("the audit log goes to a file or a function, and a failing one stops the call", async (t) => {
  t.mock.method(process, "emitWarning", () => {});
  const path = join(temporaryDirectory(t), "audit.jsonl");
  const audit = new Audit(path);
  await new Sandbox({ tools: ok, allow: ["ok"], audit }).run("tool ok");
  assert.equal(await Audit.verify(path), await audit.head());
  const made = t.mock.fn();
  const failing = new Audit((line) => assert.notEqual(JSON.parse(line).event, "tool_call"));
  const result = await new Sandbox({ tools: { made }, allow: ["made"], audit: failing }).run("tool made");
  assert.deepEqual([result.stopped, made.mock.callCount()], ["unrecorded", 0]);
});

test("a manifest's MCP server is started, and must be awaited", async (t) => {
  const text = `[mcp.inner]\ncommand = [${JSON.stringify(COMMAND)}, "mcp"]\n[[allow]]\ntool = "inner/*"\n`;
  const path = join(temporaryDirectory(t, { "w.toml": text }), "w.toml");
  assert.throws(() => new Sandbox({ manifest: path }), /await Manifest.load/);
  const box = new Sandbox({ manifest: await Manifest.load(path) });
  assert.match((await box.run("tool inner.run --code 'echo nested'")).stdout, /nested/);
});

test("a program that is no command is refused", () => {
  const empty = new Program("empty", Buffer.from("\0asm\x01\0\0\0"));
  assert.throws(() => new Sandbox({ programs: [empty] }), /not a command/);
});

test("a check runs nothing, and a recording replays", async (t) => {
  const box = new Sandbox({ tools: ok });
  const report = await box.check("touch f; tool ok");
  assert.deepEqual([report.passes, report.tools, await box.listDirectory()], [false, ["ok"], []]);
  const record = join(temporaryDirectory(t), "run");
  const { stdout } = await box.run("echo $RANDOM $RANDOM", { record });
  assert.equal((await new Engine().replay(readFileSync(record))).stdout, stdout);
});

test("the jail's worker is the packaged command", { skip: process.platform !== "linux" }, async () => {
  const engine = new Engine({ jail: true, maxSandboxes: 1 });
  const box = new Sandbox({ engine, tools: ok, allow: ["ok"] });
  assert.match((await box.run("tool ok")).stdout, /done/);
  await assert.rejects(new Sandbox({ engine }).run("true"), wardian.EngineError);
  await box.close();
  assert.equal(engine.liveSandboxes, 0);
});

test("a restriction that JSON would leave out is refused", () => {
  const restrictions = [
    { ask: () => true },
    { where: () => false },
    { where: { amount: (it) => it < 1 } },
    { where: { amount: undefined } },
    { where: { amount: { "<=": undefined } } },
    { maxTotal: { amount: undefined } },
    { maxCalls: Symbol() },
  ];
  for (const restriction of restrictions) {
    const allow = [{ tool: "pay", ...restriction }];
    assert.throws(() => new Sandbox({ tools: { pay: () => 1 }, allow }), { name: "ConfigError" });
  }
});

test("an async output callback that fails rejects the run", async () => {
  const onStdout = async () => assert.fail("no room");
  await assert.rejects(new Sandbox().run("echo a; sleep 100", { onStdout }), /no room/);
});

test("a run's timeout may be text", async () => {
  assert.equal((await new Sandbox().run("sleep 100", { timeout: "20ms" })).status, 124);
  await assert.rejects(new Sandbox().run("true", { timeout: "soon" }), { name: "ConfigError" });
});
