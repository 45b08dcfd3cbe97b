"""Each conversation has its own sandbox, under every adapter that can tell them apart."""

import asyncio

import pytest
from langchain_core.messages import AIMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

import wardian
from wardian import Allow, Sandbox, Tool, amla
from wardian.adapters import RunTool

COUNT = "echo >> visits; wc -l < visits"
ARGUMENTS = {"code": COUNT, "lang": "sh"}


def in_thread(tool, thread, arguments, is_async=False):
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([tool])).add_edge(START, "tools")
    graph = graph.compile(InMemorySaver()).with_config(configurable={"thread_id": thread})
    state = {"messages": [AIMessage("", tool_calls=[{"name": tool.name, "args": arguments, "id": "1"}])]}
    return (asyncio.run(graph.ainvoke(state)) if is_async else graph.invoke(state))["messages"][-1].content.strip()


@pytest.mark.parametrize("is_async", [False, True])
def test_each_langchain_thread_has_its_own_files(is_async):
    for tool, arguments in [
        (RunTool(Sandbox()).for_langgraph(), ARGUMENTS),
        (RunTool(Sandbox()).for_langchain(), ARGUMENTS),
        (amla.create_sandbox_tool().as_langchain_tool(), {"code": COUNT, "language": "shell"}),
        (amla.create_sandbox_tool().as_langchain_tools()[1], {"command": COUNT}),
    ]:
        assert [in_thread(tool, it, arguments, is_async) for it in ("alice", "bob", "alice")] == ["1", "1", "2"]


def test_each_pydantic_ai_conversation_has_its_own_files():
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _):
        last = messages[-1].parts[0].content
        return ModelResponse(parts=[ToolCallPart("run", ARGUMENTS) if last == "go" else TextPart(last)])

    agent = Agent(FunctionModel(model), tools=[RunTool(Sandbox()).for_pydantic_ai()])
    alice, bob = asyncio.run(agent.run("go")), asyncio.run(agent.run("go"))
    again = asyncio.run(agent.run("go", message_history=alice.all_messages()))
    assert (alice.output, bob.output, again.output) == ("1", "1", "2")


def test_each_openai_agents_group_or_run_has_its_own_files():
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call

    tool = RunTool(Sandbox()).for_openai_agents()

    def visit_twice(group):
        steps = [[function_call("run", ARGUMENTS, call_id=it)] for it in "ab"]
        agent = Agent("agent", model=ScriptedModel([*steps, [assistant_message("ok")]]), tools=[tool])
        result = asyncio.run(Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True, group_id=group)))
        return "".join(item.output for item in result.new_items if item.type == "tool_call_output_item")

    assert [visit_twice(it) for it in ("alice", "bob", "alice", None, None)] == ["12", "12", "34", "12", "12"]


def test_conversations_start_from_the_sandbox_and_share_its_budget():
    box = Sandbox(tools=[Tool("pay", lambda _: "paid")], allow=[Allow("pay", max_calls=1)])
    box.write_file("visits", "\n")
    tool = RunTool(box)
    assert [tool.for_conversation(str(it))(COUNT) for it in [*range(40), 0]] == ["2"] * 40 + ["3"]
    assert tool.for_conversation("1")("tool pay") == '"paid"' and "denied" in tool.for_conversation("2")("tool pay")
    tool.forget("0")
    assert tool.for_conversation("0").sandbox.read_file("visits") == box.read_file("visits") == b"\n"
    assert [in_thread(RunTool(box, shared=True).for_langgraph(), it, ARGUMENTS) for it in "ab"] == ["2", "3"]


def test_a_stored_session_serves_one_conversation_and_is_saved(tmp_path):
    store = wardian.Store(tmp_path / "store")
    with store.session("alice") as box:
        assert RunTool(box).for_conversation("alice")(COUNT) == "1"
        with pytest.raises(wardian.ConfigError, match="another conversation"):
            RunTool(box).for_conversation("bob")
    assert store.session("alice").read_file("visits") == b"\n"
