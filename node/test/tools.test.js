import assert from "node:assert/strict";
import { AsyncLocalStorage } from "node:async_hooks";
import { once } from "node:events";
import { test } from "node:test";
import { toStandardJsonSchema } from "@valibot/to-json-schema";
import { jsonSchema, tool } from "ai";
import * as v from "valibot";
import { BusyError, OutcomeUnknownError, Sandbox, ToolError } from "wardian";
import { z } from "zod";

const withTool = (t, grant = {}, options = {}) =>
  new Sandbox({ tools: { t }, allow: [{ tool: "t", ...grant }], ...options });
const call = (box, args) => box.run(`tool t --json '${args}' | jq -c .`);
const echo = (args) => args;

const plain = { type: "object", properties: { n: { type: "number" } }, required: ["n"] };
const schemas = {
  "JSON Schema": plain,
  Zod: z.object({ n: z.number() }),
  Valibot: toStandardJsonSchema(v.object({ n: v.number() })),
  "the AI SDK's": jsonSchema(plain),
};
for (const [kind, inputSchema] of Object.entries(schemas)) {
  test(`${kind} types the flags and refuses what it does not offer`, async (t) => {
    const execute = t.mock.fn(echo);
    const box = withTool(tool({ inputSchema, execute }));
    assert.equal((await box.run("tool t --n 5 | jq -c .")).stdout, '{"n":5}\n');
    assert.match(await box.systemPrompt(), /n: number/);
    for (const args of ['{"n":"5"}', "{}", '{"n":5,"admin":true}'])
      assert.match((await call(box, args)).stderr, /bad arguments/);
    assert.equal(execute.mock.callCount(), 1);
  });
}

test("a schema with no JSON form still checks each call", async () => {
  const box = withTool({ inputSchema: v.object({ n: v.number() }), execute: echo });
  assert.match((await call(box, '{"n":"5"}')).stderr, /bad arguments: n: /);
});

test("a schema cannot change a value into one that the grant refuses", async (t) => {
  const execute = t.mock.fn(echo);
  const cents = z.object({ n: z.number().transform((n) => n * 100), note: z.string().default("none") });
  const box = withTool({ inputSchema: cents, execute }, { where: { n: "<=100" } });
  assert.equal((await call(box, '{"n":1}')).stdout, '{"n":100,"note":"none"}\n');
  assert.match((await call(box, '{"n":2}')).stderr, /did not allow/);
  const counted = withTool({ inputSchema: cents, execute }, { maxTotal: { n: 100 } });
  assert.match((await call(counted, '{"n":2}')).stderr, /did not allow/);
  assert.equal(execute.mock.callCount(), 1);
});

test("no digit is lost, either way", async () => {
  const seen = [];
  const box = withTool((args) => seen.push(args) && { ...args, more: new Set([2n ** 70n]) });
  const args = '{"id":9007199254740993,"text":"\\"9007199254740993\\\\","small":0.1234567890123456}';
  assert.equal((await call(box, args)).stdout, `${args.slice(0, -1)},"more":[1180591620717411303424]}\n`);
  assert.deepEqual(seen, [{ id: 9007199254740993n, text: '"9007199254740993\\', small: 0.1234567890123456 }]);
});

test("failures say whether the call happened", async () => {
  const outcome = async (execute) => {
    const { effects, stderr } = await withTool(execute).run("tool t");
    return [effects[0].outcome, stderr.split("\n")[0].replace(/^.*?t: /, "")];
  };
  assert.deepEqual(await outcome(() => Promise.reject(new ToolError("no"))), ["failed", "failed: no"]);
  assert.deepEqual(await outcome(() => Promise.reject(new RangeError("no"))), ["failed", "failed: RangeError: no"]);
  assert.equal((await outcome(() => Promise.reject(new OutcomeUnknownError("?"))))[0], "outcome unknown");
  assert.deepEqual(await outcome(() => Number.NaN), ["done", "failed: its result cannot be sent: JSON has no NaN"]);
});

test("calls overlap, each in its caller's context and with its own id", async () => {
  const tenant = new AsyncLocalStorage();
  const ids = new Set();
  let release;
  const allStarted = new Promise((resolve) => {
    release = resolve;
  });
  const who = async (_, { id }) => {
    if (ids.add(id).size === 4) release();
    await allStarted;
    return tenant.getStore();
  };
  const script = "console.log((await Promise.all([t({}), t({})])).join())";
  const runs = ["ann", "bob"].map((name) => tenant.run(name, () => withTool(who).run(script, { lang: "js" })));
  assert.deepEqual(
    (await Promise.all(runs)).map((run) => run.stdout),
    ["ann,ann\n", "bob,bob\n"],
  );
});

test("a handler's signal aborts when the run gives up", async () => {
  const controller = new AbortController();
  let aborted;
  const hang = (_, { signal }) => {
    aborted = once(signal, "abort");
    controller.abort();
    return new Promise(() => {});
  };
  const { effects } = await withTool(hang).run("tool t", { signal: controller.signal });
  await aborted;
  assert.equal(effects[0].outcome, "outcome unknown");
});

test("a handler may use another sandbox, but not its own", async () => {
  const box = withTool(async () => {
    await assert.rejects(box.run("true"), BusyError);
    return (await new Sandbox().run("printf inner")).stdout;
  });
  assert.match((await box.run("tool t")).stdout, /inner/);
});

test("an AI SDK tool keeps its need for approval, and may yield", async () => {
  const careful = tool({
    inputSchema: z.object({ n: z.number() }),
    needsApproval: ({ n }) => n > 1,
    async *execute({ n }, { toolCallId, abortSignal }) {
      yield "starting";
      yield [n, typeof toolCallId, abortSignal.aborted];
    },
  });
  assert.equal((await withTool(careful).run("tool t --n 1 | jq -c .")).stdout, '[1,"string",false]\n');
  assert.match((await withTool(careful).run("tool t --n 2")).stderr, /needs approval/);
  assert.equal((await withTool(careful, { ask: true }, { onApproval: () => true }).run("tool t --n 2")).status, 0);
});

test("only `true` approves", async () => {
  const status = async (onApproval) => (await withTool(echo, { ask: true }, { onApproval }).run("tool t --n 1")).status;
  assert.equal(await status(async (call) => call.arguments.n === 1), 0);
  assert.equal(await status(() => "no"), 126);
  await assert.rejects(
    status(() => assert.fail("mine")),
    /mine/,
  );
});

test("a command has arguments, bytes and a status", async () => {
  const flip = (args, stdin) => ({ stdout: stdin.reverse(), stderr: args.join("|"), status: 3 });
  const box = new Sandbox({ commands: { flip }, allow: ["flip"] });
  const result = await box.run("printf '\\377a' | flip 'b c' d");
  assert.deepEqual([[...result.stdoutBytes], result.stderr, result.status], [[97, 255], "b c|d", 3]);
});

test("a label closes a grant, and a callback can suspend or give its reason", async () => {
  const answers = ["suspend", { approved: false, by: "ada", reason: "not to them" }];
  const box = new Sandbox({
    tools: { read: () => "record", send: echo },
    labels: [{ name: "private", tools: ["read"] }],
    allow: ["read", { tool: "send", unless: ["private"] }, { tool: "send", ask: true }],
    onApproval: () => answers.shift(),
  });
  const { waiting } = await box.run("tool send && tool read && tool send");
  assert.deepEqual(waiting[0].labels, await box.labels());
  assert.equal(waiting[0].labels[0].source, "read");
  assert.match((await box.resume()).stderr, /their reason: not to them/);
  await assert.rejects(box.addLabel("privat"), /did you mean/);
});
