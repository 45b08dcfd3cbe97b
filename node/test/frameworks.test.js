import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { Agent, Runner, RunState, Usage } from "@openai/agents";
import { generateText, stepCountIs } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { createBashTool } from "bash-tool";
import { Sandbox, Store } from "wardian";
import { agentsTools, aiTools, bashToolSandbox } from "wardian/ai";
import { temporaryDirectory } from "./support.js";

const SCRIPT = "tool pay --amount 9000; echo denied $?; tool pay --amount 500; echo asked $?";

function payments() {
  const paid = [];
  const pay = ({ amount }) => paid.push(amount);
  return { paid, options: { tools: { pay }, allow: [{ tool: "pay", where: { amount: "<=1000" }, ask: true }] } };
}

/** What a model that follows its instructions does next, given the results of its tools so far. */
function nextStep(results) {
  const last = results.at(-1);
  if (last === undefined) return ["run", { code: SCRIPT, lang: "sh" }];
  if (last.includes("asked ")) return undefined;
  const call = JSON.parse(results[0].match(/with exactly (\{.*\})\./)[1]);
  return results.length === 1 ? ["run_approve", call] : ["run_decline", { id: call.id }];
}

const aiModel = () =>
  new MockLanguageModelV3({
    async doGenerate({ prompt }) {
      const outputs = prompt.filter((message) => message.role === "tool").flatMap((message) => message.content);
      const results = outputs
        .filter((part) => part.type === "tool-result")
        .map((part) => part.output.value ?? "refused");
      const [toolName, input] = nextStep(results) ?? [];
      const call = { type: "tool-call", toolCallId: `c${results.length}`, toolName, input: JSON.stringify(input) };
      return {
        content: [toolName ? call : { type: "text", text: results.join("\n") }],
        finishReason: { unified: toolName ? "tool-calls" : "stop" },
        usage: { inputTokens: {}, outputTokens: {} },
        warnings: [],
      };
    },
  });

const agentsModel = {
  async getResponse({ input }) {
    const results = input.filter((item) => item.type === "function_call_result").map((item) => item.output.text);
    const [name, args] = nextStep(results) ?? [];
    const call = { type: "function_call", callId: `c${results.length}`, name, arguments: JSON.stringify(args) };
    const content = [{ type: "output_text", text: results.join("\n") }];
    return {
      usage: new Usage(),
      output: [name ? call : { type: "message", role: "assistant", status: "completed", content }],
    };
  },
};

for (const approved of [true, false]) {
  const expect = (text, paid) => {
    assert.match(text, /denied 126/);
    assert.match(text, approved ? /asked 0/ : /asked 126/);
    assert.deepEqual(paid, approved ? [500] : []);
  };

  test(`the AI SDK asks, and after a restart the answer is ${approved}`, async (t) => {
    const path = join(temporaryDirectory(t), "store.db");
    const { paid, options } = payments();
    const turn = async (messages) => {
      const box = await new Store(path).session("chat", options);
      const result = await generateText({
        model: aiModel(),
        tools: await aiTools(box),
        messages,
        stopWhen: stepCountIs(5),
      });
      await box.close();
      return result;
    };
    const messages = [{ role: "user", content: "Pay." }];
    const first = await turn(messages);
    const { approvalId, toolCall } = first.content.find((part) => part.type === "tool-approval-request");
    assert.deepEqual([toolCall.input.tool, toolCall.input.arguments, paid], ["pay", '{"amount":500}', []]);
    messages.push(...first.response.messages, {
      role: "tool",
      content: [{ type: "tool-approval-response", approvalId, approved }],
    });
    expect((await turn(JSON.parse(JSON.stringify(messages)))).text, paid);
  });

  test(`the Agents SDK asks, and after a restart the answer is ${approved}`, async (t) => {
    const path = join(temporaryDirectory(t), "store.db");
    const { paid, options } = payments();
    const turn = async (input) => {
      const box = await new Store(path).session("chat", options);
      const agent = new Agent({ name: "payer", model: agentsModel, tools: await agentsTools(box) });
      const result = await new Runner({ tracingDisabled: true }).run(agent, await input(agent));
      await box.close();
      return result;
    };
    const first = await turn(() => "Pay.");
    assert.deepEqual([JSON.parse(first.interruptions[0].arguments).arguments, paid], ['{"amount":500}', []]);
    const second = await turn(async (agent) => {
      const state = await RunState.fromString(agent, first.state.toString());
      state[approved ? "approve" : "reject"](state.getInterruptions()[0]);
      return state;
    });
    expect(second.finalOutput, paid);
  });
}

test("approving what was not the waiting call approves nothing", async () => {
  const { paid, options } = payments();
  const box = new Sandbox(options);
  const tools = await aiTools(box);
  await tools.run.execute({ code: SCRIPT }, {});
  const [{ id }] = await box.waiting();
  assert.match(
    await tools.run_approve.execute({ id, tool: "pay", arguments: '{"amount":5}', labels: "" }, {}),
    /^\[not run/,
  );
  assert.match(await tools.run.execute({ code: "true" }, {}), /^\[not run.*\n.*run_approve/);
  assert.deepEqual(paid, []);
});

test("with nothing to ask there is one tool, and long output is saved", async () => {
  const box = new Sandbox();
  const tools = await aiTools(box, { name: "sh", maxOutput: 20 });
  assert.deepEqual(Object.keys(tools), ["sh"]);
  const [, path] = (await tools.sh.execute({ code: "seq 100" }, {})).match(/is in (\S+)\]/);
  assert.equal((await box.run(`wc -l < ${path}`)).stdout, "100\n");
});

test("bash-tool runs on it, and is never left waiting", async () => {
  const { paid, options } = payments();
  const sandbox = bashToolSandbox(new Sandbox(options));
  const { tools } = await createBashTool({ sandbox, files: { "a.txt": "hello\n" } });
  assert.equal((await tools.bash.execute({ command: "tr a-z A-Z < a.txt | tee b.txt" }, {})).stdout, "HELLO\n");
  assert.equal((await tools.readFile.execute({ path: "b.txt" }, {})).content, "HELLO\n");
  assert.equal((await tools.bash.execute({ command: SCRIPT }, {})).stdout, "denied 126\nasked 126\n");
  assert.deepEqual(paid, []);
});
