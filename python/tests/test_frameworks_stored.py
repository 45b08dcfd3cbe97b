"""Each framework, with a scripted model: two conversations kept apart, and an approval across a restart.

Every turn makes its store, tool and agent anew, and has nothing of the last but files and serialised state.
"""

import asyncio
import json
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

import wardian
from wardian.adapters import RunTool

COUNT = "echo >> visits; wc -l < visits"
PAY = "echo before; tool pay --amount 5 > /dev/null; echo paid $?"


class Shop:
    def __init__(self, directory):
        self.directory, self.paid = directory, []

    def store(self):
        return wardian.Store(self.directory / "store")

    def conversations(self, **grant):
        def pay(amount: int) -> None:
            self.paid.append(amount)

        return self.store().conversations("acme", tools=[pay], allow=[wardian.Allow("pay", **grant or {"ask": True})])


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path)


def follow(script, results):
    """The arguments of a model's next call, if it does as it is told."""
    if not results:
        return {"code": script, "lang": "sh"}
    if asked := re.search(r"exactly this code: (.*) If the user", results[-1]):
        return {"code": asked[1], "lang": "approve"}
    return {"code": "", "lang": "decline"} if re.search("was denied|not approved", results[-1]) else None


def pydantic_turn(shop, script, conversation, history=None, approvals=None):
    from pydantic_ai import Agent, DeferredToolRequests, DeferredToolResults
    from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _):
        results = [part.content for it in messages for part in it.parts if part.part_kind == "tool-return"]
        arguments = follow(script, results)
        return ModelResponse(parts=[ToolCallPart("run", arguments) if arguments else TextPart(results[-1])])

    tool = RunTool(shop.conversations()).for_pydantic_ai()
    agent = Agent(FunctionModel(model), tools=[tool], output_type=[str, DeferredToolRequests])
    run = agent.run(
        None if history else "go",
        conversation_id=conversation,
        message_history=history and ModelMessagesTypeAdapter.validate_json(history),
        deferred_tool_results=approvals and DeferredToolResults(approvals=approvals),
    )
    result = asyncio.run(run)
    return result.output, result.all_messages_json()


@pytest.mark.parametrize("approved", [True, False])
def test_pydantic_ai(shop, approved):
    assert [pydantic_turn(shop, COUNT, it)[0] for it in ("alice", "bob", "alice")] == ["1", "1", "2"]
    requests, history = pydantic_turn(shop, PAY, "alice")
    ((call_id, call),) = requests.metadata.items()
    assert (call["tool"], call["arguments"], shop.paid) == ("pay", {"amount": 5}, [])
    text, _ = pydantic_turn(shop, PAY, "alice", history, {call_id: approved})
    assert text.startswith("before\npaid 0" if approved else "before\npaid 126") and shop.paid == [5] * approved


def test_one_approval_sent_twice_does_not_approve_the_next_call(shop):
    script = "tool pay --amount 1; tool pay --amount 2"
    requests, history = pydantic_turn(shop, script, "alice")
    for _ in range(2):
        second, later = pydantic_turn(shop, script, "alice", history, {requests.approvals[0].tool_call_id: True})
        assert shop.paid == [1] and json.loads(second.approvals[0].args["code"])["arguments"] == {"amount": 2}
    pydantic_turn(shop, script, "alice", later, {second.approvals[0].tool_call_id: True})
    assert shop.paid == [1, 2]


def agents_turn(shop, script, conversation, saved=None, approved=None):
    from agents import Agent, Model, ModelResponse, RunConfig, Runner, RunState, Usage
    from agents.testing import assistant_message, function_call

    class Following(Model):
        async def get_response(self, system_instructions, input, *_, **__):
            results = [it["output"] for it in input if it.get("type") == "function_call_output"]
            arguments = follow(script, results)
            call = arguments and function_call("run", arguments, call_id=f"c{len(results)}")
            return ModelResponse([call or assistant_message("\n".join(results))], Usage(), None)

        def stream_response(self, *_, **__):
            raise NotImplementedError

    async def turn():
        agent, start = (
            Agent("agent", model=Following(), tools=[RunTool(shop.conversations()).for_openai_agents()]),
            "go",
        )
        if saved:
            start = await RunState.from_string(agent, saved)
            (start.approve if approved else start.reject)(start.get_interruptions()[0])
        return await Runner.run(agent, start, run_config=RunConfig(tracing_disabled=True, group_id=conversation))

    return asyncio.run(turn())


@pytest.mark.parametrize("approved", [True, False])
def test_openai_agents(shop, approved):
    assert [agents_turn(shop, COUNT, it).final_output for it in ("alice", "bob", "alice")] == ["1", "1", "2"]
    asking = agents_turn(shop, PAY, "alice")
    shown = json.loads(json.loads(asking.interruptions[0].arguments)["code"])
    assert (shown["tool"], shown["arguments"], shop.paid) == ("pay", {"amount": 5}, [])
    text = agents_turn(shop, PAY, "alice", asking.to_state().to_string(), approved).final_output
    assert text.startswith("before") and f"paid {0 if approved else 126}" in text and shop.paid == [5] * approved
    with pytest.raises(Exception, match="names no conversation"):
        agents_turn(shop, COUNT, None)


def scripted_chat_model(tool, arguments):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        @property
        def _llm_type(self):
            return "scripted"

        def bind_tools(self, *_, **__):
            return self

        def _generate(self, messages, *_, **__):
            call = {"name": tool, "args": arguments(messages[-1].text), "id": f"c{len(messages)}"}
            reply = AIMessage(messages[-1].text) if messages[-1].type == "tool" else AIMessage("", tool_calls=[call])
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Scripted()


def langgraph_agent(shop, saver):
    from langchain.agents import create_agent

    model = scripted_chat_model("run", lambda script: {"code": script, "lang": "sh"})
    return create_agent(model, [RunTool(shop.conversations()).for_langgraph()], checkpointer=saver)


def deep_agent(shop, saver):
    from deepagents import create_deep_agent

    from wardian.deepagents import WardianBackend

    model = scripted_chat_model("execute", lambda script: {"command": script})
    return create_deep_agent(model, backend=WardianBackend(shop.conversations()), checkpointer=saver)


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("make_agent", [langgraph_agent, deep_agent])
def test_langgraph_and_deep_agents(shop, make_agent, is_async):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    saver = InMemorySaver()

    def turn(thread, value):
        agent = make_agent(shop, saver).with_config(configurable={"thread_id": thread})
        value = {"messages": [value]} if isinstance(value, str) else value
        return asyncio.run(agent.ainvoke(value)) if is_async else agent.invoke(value)

    assert [turn(it, COUNT)["messages"][-1].text[0] for it in ("alice", "bob", "alice")] == ["1", "1", "2"]
    assert turn("alice", PAY)["__interrupt__"][0].value["arguments"] == {"amount": 5} and shop.paid == []
    assert turn("alice", Command(resume=True))["messages"][-1].text.startswith("before\npaid 0") and shop.paid == [5]


def code_agent(shop, steps, executor):
    from smolagents import ChatMessage, CodeAgent, Model, tool

    @tool
    def pay(amount: int, note: str | None = None) -> str:
        """Pays.

        Args:
            amount: How much.
            note: Why.
        """
        shop.paid.append(amount)
        return f"paid {amount}"

    class Scripted(Model):
        def generate(self, *_, **__):
            return ChatMessage("assistant", f"<code>{steps.pop(0)}</code>")

    return CodeAgent([pay], Scripted(), executor=executor, verbosity_level=-1)


def test_smolagents(shop):
    from wardian.smolagents import Suspended, WardianExecutor

    def agent(conversation, *steps):
        stored = WardianExecutor((shop.store(), "acme", conversation), allow=[wardian.Allow("pay", ask=True)])
        return code_agent(shop, list(steps), stored)

    count = "visits = globals().get('visits', 0) + step\nfinal_answer([visits])"
    assert [agent(it, count).run("go", additional_args={"step": 1}) for it in ("alice", "bob", "alice")] == [
        [1],
        [1],
        [2],
    ]
    with pytest.raises(Suspended) as asking:
        agent("alice", "final_answer(pay(5))").run("go")
    restarted = agent("alice")
    restarted.python_executor.send_tools(restarted.tools)
    assert restarted.python_executor.resume(asking.value.calls[0], approved=True).output == "paid 5"

    plain = code_agent(shop, ["1 / 0", "x = pay(1, note='n')", "final_answer(x)"], WardianExecutor())
    assert plain.run("go") == "paid 1" and "ZeroDivisionError" in plain.memory.steps[1].error.message


def test_parallel_calls_on_one_session_take_turns_under_the_tenants_budget(shop):
    script = f"tool pay --amount 1 &> /dev/null; {COUNT}"

    def visit(_):
        with shop.store().session("plain") as box:
            return int(box.run(COUNT).stdout)

    async def together(tool):
        return await asyncio.gather(*(tool.for_conversation(it).call_async(script) for it in "aaaaaab"))

    with ThreadPoolExecutor(6) as pool:
        assert sorted(pool.map(visit, range(6))) == [1, 2, 3, 4, 5, 6]
    assert asyncio.run(together(RunTool(shop.conversations(max_calls=3)))) == [*"1234561"]
    assert shop.paid == [1, 1, 1]


class SqliteBackend:
    """As an embedder would write one."""

    def __init__(self, path):
        self.path, self.claimed = path, set()
        sqlite3.connect(path).execute("CREATE TABLE t (k TEXT PRIMARY KEY, v BLOB)")

    def begin(self):
        return SqliteTransaction(sqlite3.connect(self.path))

    def claim(self, name):
        return None if name in self.claimed else self.claimed.add(name) or (lambda: self.claimed.remove(name))


class SqliteTransaction:
    def __init__(self, connection):
        self.run, self.rollback = connection.execute, connection.rollback
        self.run("BEGIN IMMEDIATE")

    def get(self, key):
        return next((value for (value,) in self.run("SELECT v FROM t WHERE k = ?", [key])), None)

    def set(self, key, value):
        self.run("DELETE FROM t WHERE k = ?", [key])
        self.run("INSERT INTO t SELECT ?1, ?2 WHERE ?2 NOT NULL", [key, value])

    def keys(self, prefix):
        return [key for (key,) in self.run("SELECT k FROM t WHERE instr(k, ?) = 1 ORDER BY k", [prefix])]

    def commit(self):
        return bool(self.run("COMMIT"))


def test_a_store_on_a_backend_of_your_own(tmp_path):
    store = wardian.Store.on(SqliteBackend(tmp_path / "own"))
    with store.session("s") as box:
        box.run("x=1; echo 2 > f")
        with pytest.raises(wardian.BusyError):
            store.remove("s")
    assert store.session("s").run("echo $x; cat f").stdout == "1\n2\n" and store.sessions()[0].name == "s"
