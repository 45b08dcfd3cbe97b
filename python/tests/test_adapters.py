"""Each adapter, under its real framework and a scripted model."""

import asyncio
import copy
import multiprocessing
import re
from concurrent.futures import ProcessPoolExecutor

import pytest

from wardian import Allow, MemoryLedger, Sandbox, StorageError, Tool
from wardian.adapters import RunTool

ARGUMENTS = {"code": "tool double --n 21", "lang": "sh"}


async def double(n: int) -> int:
    """Double a number."""
    return 2 * n


@pytest.fixture
def tool():
    return RunTool(Sandbox(tools=[double], allow=["double"]))


def test_text_for_the_model(tool):
    assert tool("echo out; echo err >&2; exit 3") == "out\n[stderr]\nerr\n[exit status 3]"
    assert tool(":") == "(no output)" and "no language" in tool("1", "perl")
    assert "py" in tool.input_schema["properties"]["lang"]["enum"]
    assert [tool("n = 6", "py"), tool("n * 7", "python")] == ["(no output)", "42"]


def test_long_output_is_cut_and_saved():
    tool = RunTool(Sandbox(), max_output=100)
    text = tool("seq 10000")
    assert text.startswith("1\n2\n") and text.endswith("9999\n10000") and len(text) < 200
    assert tool(f"seq 10000 | cmp - {re.search(r'/tmp/[^]]*', text)[0]} && echo same") == "same"


def test_plain_definitions(tool):
    from openai.types.responses import FunctionTool
    from openai.types.shared import FunctionDefinition

    responses, chat = FunctionTool(**tool.for_openai()), FunctionDefinition(**tool.for_openai("chat")["function"])
    assert responses.parameters == chat.parameters == tool.for_anthropic()["input_schema"]
    assert "Double a number" in tool.for_anthropic()["description"] and tool(**ARGUMENTS) == "42"


def test_pydantic_ai(tool):
    from pydantic_ai import Agent
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def model(messages, _):
        part = ToolCallPart("run", ARGUMENTS) if len(messages) == 1 else TextPart(messages[-1].parts[0].content)
        return ModelResponse(parts=[part])

    assert asyncio.run(Agent(FunctionModel(model), tools=[tool.for_pydantic_ai()]).run("go")).output == "42"


def test_openai_agents(tool):
    from agents import Agent, RunConfig, Runner
    from agents.testing import ScriptedModel, assistant_message, function_call

    steps = [[function_call("run", it, call_id=str(n))] for n, it in enumerate([{"script": ":"}, ARGUMENTS])]
    agent = Agent("agent", model=ScriptedModel([*steps, [assistant_message("ok")]]), tools=[tool.for_openai_agents()])
    result = asyncio.run(Runner.run(agent, "go", run_config=RunConfig(tracing_disabled=True)))
    refused, answered = (item.output for item in result.new_items if item.type == "tool_call_output_item")
    assert refused.startswith("[not run") and answered == "42"


def graph_that_calls(tool, arguments, saver=None):
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    reply = AIMessage("", tool_calls=[{"name": "run", "args": arguments, "id": "1"}])
    graph = StateGraph(MessagesState).add_node("model", lambda _: {"messages": [reply]})
    graph.add_node("tools", ToolNode([tool])).add_edge(START, "model").add_edge("model", "tools")
    return graph.compile(saver or InMemorySaver()).with_config(configurable={"thread_id": "1"})


def invoke(graph, value, is_async):
    return asyncio.run(graph.ainvoke(value)) if is_async else graph.invoke(value)


@pytest.mark.parametrize("is_async", [False, True])
def test_langchain(tool, is_async):
    state = invoke(graph_that_calls(tool.for_langchain(), ARGUMENTS), {"messages": []}, is_async)
    assert state["messages"][-1].content == "42"


@pytest.mark.parametrize("is_async", [False, True])
def test_an_approval_is_a_langgraph_interrupt(is_async):
    from langgraph.types import Command

    paid = []
    box = Sandbox(tools=[Tool("pay", lambda it: paid.append(it["n"]))], allow=[Allow("pay", ask=True)])
    code = """echo once; for n in 1 2 3; do tool pay --json '{"n":'$n'}' &>/dev/null; echo $?; done"""
    graph = graph_that_calls(RunTool(box).for_langgraph(), {"code": code, "lang": "sh"})
    state = invoke(graph, {"messages": []}, is_async)
    for number, answer in enumerate([True, False, True], 1):
        assert state["__interrupt__"][0].value["arguments"] == {"n": number}
        state = invoke(graph, Command(resume=answer), is_async)
    assert paid == [1, 3] and state["messages"][-1].content == "once\n0\n126\n0"


def test_an_approval_survives_another_call_in_the_same_turn():
    from langchain_core.messages import AIMessage
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode
    from langgraph.types import Command

    box = Sandbox(tools=[double], allow=[Allow("double", ask=True)])
    scripts = [{"code": "echo first", "lang": "sh"}, ARGUMENTS]
    calls = [{"name": "run", "args": it, "id": str(number)} for number, it in enumerate(scripts)]
    graph = StateGraph(MessagesState).add_node("tools", ToolNode([RunTool(box).for_langgraph()]))
    graph = graph.add_edge(START, "tools").compile(InMemorySaver()).with_config(configurable={"thread_id": "1"})
    invoke(graph, {"messages": [AIMessage("", tool_calls=calls)]}, is_async=True)
    state = invoke(graph, Command(resume=True), is_async=True)
    assert [message.content for message in state["messages"][1:]] == ["first", "42"]


PAYMENTS = {"code": "echo kept > f; tool note; echo before; tool pay; tool pay; cat f", "lang": "sh"}


def take_turn(checkpoints, answer, is_async=False, accept_new_ledger=False, ledger=None):
    """Makes everything afresh from the saved checkpoints. Gives those again, the calls made, and the last message."""
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command

    saver, calls = InMemorySaver(), []
    stores = (saver.storage["1"], saver.writes, saver.blobs)
    for store, saved in zip(stores, checkpoints, strict=False):
        store.update(saved)
    tools = [Tool(name, lambda _, name=name: calls.append(name) or name) for name in ("note", "pay")]
    box = Sandbox(tools=tools, allow=["note", Allow("pay", ask=True)], ledger=ledger)
    graph = graph_that_calls(RunTool(box).for_langgraph(accept_new_ledger=accept_new_ledger), PAYMENTS, saver)
    state = invoke(graph, Command(resume=answer) if checkpoints else {"messages": []}, is_async)
    return [dict(store) for store in stores], calls, state["messages"][-1].content


@pytest.mark.parametrize("is_async", [False, True])
def test_another_process_resumes_from_the_checkpoint_and_repeats_no_call(is_async):
    checkpoints, calls, _ = take_turn([], None, is_async)
    checkpoints, first, _ = take_turn(checkpoints, True, is_async, accept_new_ledger=True)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        _, second, text = pool.submit(take_turn, checkpoints, True, is_async, accept_new_ledger=True).result()
    assert (calls, first, second) == (["note"], ["pay"], ["pay"])
    assert text == '"note"\nbefore\n"pay"\n"pay"\nkept'


def test_a_checkpoint_needs_its_ledger_under_which_a_call_is_approved_once():
    ledger = MemoryLedger()
    checkpoints, _, _ = take_turn([], None, ledger=ledger)
    with pytest.raises(StorageError, match="ledger"):
        take_turn(copy.deepcopy(checkpoints), True)
    assert [take_turn(copy.deepcopy(checkpoints), True, ledger=ledger)[1] for _ in range(2)] == [["pay"], []]


def test_langchain_tools_can_be_given_to_a_sandbox():
    from langchain_core.tools import tool

    @tool
    def triple(n: int) -> int:
        """Triple a number."""
        return 3 * n

    box = Sandbox(tools=[triple, tool(double)], allow=["*"])
    assert box.run("return await triple({n: await double({n: 7})})", "js").stdout == "42\n"
