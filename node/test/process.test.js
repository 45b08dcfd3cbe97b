import assert from "node:assert/strict";
import { once, setMaxListeners } from "node:events";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { test } from "node:test";
import { Worker } from "node:worker_threads";
import { build } from "esbuild";
import { Engine, Sandbox, Store } from "wardian";
import { COMMAND, execute, inNewProcess, ROOT, temporaryDirectory } from "./support.js";

/** A project that has the package installed. */
function app(t, files) {
  const directory = temporaryDirectory(t, files);
  mkdirSync(join(directory, "node_modules"));
  symlinkSync(ROOT, join(directory, "node_modules/wardian"));
  for (const name of ["zod", "ai", "@openai", "@types"]) {
    symlinkSync(join(ROOT, "node_modules", name), join(directory, "node_modules", name));
  }
  return directory;
}

for (const [page, output] of [
  ["README.md", "40\n\n"],
  ["docs/node.md", ""],
]) {
  test(`${page} is true`, async (t) => {
    const blocks = [...readFileSync(join(ROOT, page), "utf8").matchAll(/```js\n(.*?)```/gs)].map((match) => match[1]);
    assert.notEqual(blocks.length, 0);
    const cwd = app(t, { "main.mjs": blocks.join("\n") });
    assert.equal((await execute(process.execPath, ["main.mjs"], { cwd })).stdout, output);
  });
}

test("it loads through require", async () => {
  const { Sandbox } = createRequire(import.meta.url)("wardian");
  assert.equal((await new Sandbox().run("echo hi")).stdout, "hi\n");
});

for (const [format, outfile] of [
  ["esm", "out/app.mjs"],
  ["cjs", "out/app.cjs"],
]) {
  test(`it works in an app that esbuild has bundled as ${format}`, async (t) => {
    const source =
      'import { Sandbox } from "wardian"; new Sandbox().run("echo hi").then((it) => console.log(it.stdout));';
    const cwd = app(t, { "main.js": source });
    await build({ absWorkingDir: cwd, entryPoints: ["main.js"], bundle: true, platform: "node", format, outfile });
    assert.equal((await execute(process.execPath, [join(cwd, outfile)])).stdout, "hi\n\n");
  });
}

test("its types fit the frameworks'", async (t) => {
  const source = `
    import { Agent } from "@openai/agents";
    import { generateText, tool } from "ai";
    import { Sandbox } from "wardian";
    import { agentsTools, aiTools } from "wardian/ai";
    import { z } from "zod";
    const add = tool({ inputSchema: z.object({ n: z.number() }), execute: ({ n }) => n + 1 });
    await using box = new Sandbox({ tools: { add, plain: async ({ n }: { n: number }) => n }, allow: ["add"] });
    await generateText({ model: "any", prompt: "", tools: await aiTools(box) });
    new Agent({ name: "a", tools: await agentsTools(box) });
    // @ts-expect-error
    new Sandbox({ limits: { timeOut: 1 } });`;
  const cwd = app(t, { "main.mts": source });
  const flags = "--strict --noEmit --skipLibCheck --module nodenext --target esnext --types node main.mts".split(" ");
  await execute(join(ROOT, "node_modules/.bin/tsc"), flags, { cwd }).catch((error) => assert.fail(error.stdout));
});

test("the collector frees sandboxes that their own callbacks hold, and an idle one keeps no process alive", async () => {
  const source = `
    import { setTimeout } from "node:timers/promises";
    import { Audit, Engine, Sandbox } from "wardian";
    const use = async () => {
      const box = new Sandbox({ tools: { me: () => box.id }, allow: ["me"], audit: new Audit(() => box) });
      await box.run("tool me");
    };
    for (let made = 0; made < 50; made++) await use();
    globalThis.kept = new Sandbox();
    await kept.run("true");
    for (let round = 0; round < 500 && new Engine().liveSandboxes > 1; round++) await setTimeout(10, gc());
    console.log(new Engine().liveSandboxes);`;
  assert.equal(await inNewProcess(source, "--expose-gc"), "1\n");
});

test("busy scripts leave libuv's pool and the event loop free", async () => {
  const controller = new AbortController();
  const { signal } = controller;
  setMaxListeners(16, signal);
  const busy = Array.from({ length: 16 }, () => new Sandbox().run("while :; do :; done", { signal }));
  const { readFile } = await import("node:fs/promises");
  await readFile(new URL(import.meta.url));
  assert.equal((await new Sandbox().run("echo hi")).stdout, "hi\n");
  controller.abort();
  assert.deepEqual([...new Set((await Promise.all(busy)).map((result) => result.stopped))], ["cancelled"]);
});

test("it works in a worker, whose runs end with it", async () => {
  const source = `
    const { Sandbox } = require(${JSON.stringify(ROOT)});
    const { parentPort } = require("node:worker_threads");
    const tell = () => { parentPort.postMessage("called"); return new Promise(() => {}); };
    new Sandbox({ tools: { tell }, allow: ["tell"] }).run("while :; do :; done & tool tell", { timeout: 1e9 });`;
  const before = new Engine().liveSandboxes;
  const worker = new Worker(source, { eval: true });
  assert.deepEqual(await once(worker, "message"), ["called"]);
  await worker.terminate();
  while (new Engine().liveSandboxes > before) await new Promise((resolve) => setTimeout(resolve, 5));
  assert.equal((await new Sandbox().run("echo hi")).stdout, "hi\n");
});

test("a session that Node suspends goes on under Python, and then under the command", async (t) => {
  const cwd = temporaryDirectory(t);
  writeFileSync(join(cwd, "w.toml"), '[tools.pay]\ncommand = ["cat"]\n[[allow]]\ntool = "pay"\nask = true\n');
  const store = new Store(join(cwd, "store.db"));
  const box = await store.session("s", { manifest: join(cwd, "w.toml") });
  const { waiting } = await box.run("x=node; tool pay --n 1 | jq -c .; tool pay --n 2 | jq -c .; echo $x");
  await assert.rejects(store.session("s", { limits: { timeout: 1 } }), { name: "BusyError" });
  await box.close();
  await store.answer("s", waiting[0], { approved: true });

  const python =
    "import wardian; print(wardian.Store('store.db').session('s', manifest='w.toml').resume().stdout, end='')";
  const env = { ...process.env, PYTHONPATH: join(ROOT, "python") };
  assert.equal((await execute("python3", ["-c", python], { cwd, env })).stdout, '{"n":1}\n');

  const [{ id }] = (await store.sessions())[0].waiting;
  const args = ["session", "approve", "s", id, "--store", "store.db", "--manifest", "w.toml"];
  assert.equal((await execute(COMMAND, args, { cwd })).stdout, '{"n":2}\nnode\n');
});
