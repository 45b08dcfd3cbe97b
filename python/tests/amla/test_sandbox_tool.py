"""`create_sandbox_tool`, definitions, schemas, ingestion and the adapters."""

import asyncio
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pytest

from wardian import amla
from wardian.amla import ExecutionResult, cli, create_sandbox_tool, schema


def pay(amount: int, note: str | None = None) -> str:
    """Pay someone.

    Args:
        amount: In cents.
    """
    return f"paid {amount}"


@dataclass
class Point:
    x: "int"
    y: object = 0


@pytest.mark.parametrize(
    ("rule", "allowed", "refused"),
    [("<= 10", 10, 11), (">1.5", 2, 1), ("==3", 3, 4), ("<=1e3", 1000, 1001), ([1, 2], 2, 3), (7, 7, 8)],
)
def test_shorthands(rule, allowed, refused):
    tool = create_sandbox_tool([pay], constraints={"pay": {"amount": rule}})
    assert tool.run(f"return await pay({{amount: {allowed}, note: null}})", "javascript") == f"paid {allowed}\n"
    assert not tool.shell(f"tool pay --amount {refused}").success
    assert tool.sandbox.get_call_counts() == {"cap:tool-call:mcp:pay": 99}


@pytest.mark.parametrize("rule", ["<= 1,000", "USD", "!=5", "endswith:x", (1, 2), {"a": 1}])
def test_a_rule_that_cannot_be_applied_is_refused(rule):
    with pytest.raises(ValueError, match="cannot apply"):
        create_sandbox_tool([pay], constraints={"pay": {"amount": rule}})


@pytest.mark.parametrize("options", [{"constraints": {"pya": {}}}, {"max_calls": {"pya": 1}}])
def test_a_misspelt_tool_is_refused(options):
    with pytest.raises(ValueError, match="pya"):
        create_sandbox_tool([pay], **options)


def test_results_and_languages():
    tool = create_sandbox_tool()
    assert tool.run("echo a; echo b >&2", "bash") == "a\n\n[stderr]: b\n"
    assert tool.run(":", "shell") == "(no output)" and tool.run("1", "python").startswith("[error]")
    assert (
        str(ExecutionResult("out", "err", error="why")) == "Error: why\nerr" and str(tool.execute("return 1")) == "1\n"
    )


def test_prompts_give_the_rules():
    tool = create_sandbox_tool([pay], constraints={"pay": {"note": "startswith:a"}}, max_calls=500)
    for prompt in (tool.get_system_prompt(), tool.get_system_prompt_for_separate_tools()):
        assert "pay({amount: integer, note?: string})" in prompt and "note starts with 'a', max 500 calls" in prompt
    assert "Pay someone" not in tool.get_system_prompt(include_tools=False)


def test_definitions_from_functions():
    definition = amla.tool_from_function(pay)
    properties = {
        "amount": {"type": "integer", "description": "In cents."},
        "note": {"type": "string", "nullable": True},
    }
    assert definition.parameters == {"type": "object", "properties": properties, "required": ["amount"]}
    assert (
        amla.ToolDefinition.from_dict(definition.to_dict()) == definition and definition.description == "Pay someone."
    )
    assert [schema.extract_param_description(pay.__doc__, name) for name in ("amount", "note")] == ["In cents.", None]
    with pytest.raises(ValueError, match="Unknown tool"):
        amla.create_tool_handler([pay])("mcp:other", {})


@pytest.mark.parametrize(
    ("hint", "expected"),
    [
        (str, "string"), (list, "array"), (dict[str, int], "object"), (None, {"type": "null"}),
        (list[int], {"type": "array", "items": {"type": "integer"}}), (Literal["a"], {"type": "string", "enum": ["a"]}),
        (Point, {"type": "object", "properties": {"x": {"type": "integer"}, "y": {}}, "required": ["x"]}),
    ],
)  # fmt: skip
def test_schemas(hint, expected):
    assert schema.python_type_to_json_schema(hint) == expected


def test_ingested_definitions_keep_their_schemas():
    parameters = {"type": "object", "properties": {"amount": {"type": "integer"}}}
    wrapped = [{"type": "function", "function": {"name": "send", "parameters": parameters}}, {"name": "stub"}]
    functions, definitions = amla.from_openai_tools(wrapped, {"send": pay})
    assert amla.from_claude([{"name": "send", "input_schema": parameters}])[1] == definitions[:1]
    assert (functions[0].__name__, pay.__name__, definitions[1].description) == ("send", "pay", "Call stub")
    assert create_sandbox_tool(functions).run("tool send --amount 5", "shell") == '"paid 5"\n'
    with pytest.raises(NotImplementedError, match="No handler provided"):
        functions[1]()


def test_langchain_in_both_directions():
    from langchain_core.tools import tool

    functions, definitions = amla.from_langchain([tool(pay)])
    sandbox_tool = create_sandbox_tool(functions)
    one, (js, shell) = sandbox_tool.as_langchain_tool(), sandbox_tool.as_langchain_tools()
    assert one.invoke({"code": "return await pay({amount: 1})", "language": "javascript"}) == "paid 1\n"
    assert asyncio.run(js.ainvoke({"code": "return 1"})) == shell.invoke({"command": "echo 1"}) == "1\n"
    assert (one.name, js.name, shell.name) == ("sandbox", "sandbox_js", "sandbox_shell")
    assert definitions[0].description == "Pay someone."
    with pytest.raises(TypeError, match="Cannot convert tool"):
        amla.from_langchain([5])


def test_codeact():
    assert amla.create_amla_sandbox([pay])("return await pay({amount: 2})", {"a": 1}) == ("paid 2\n", {})
    prompt = amla.JS_CODEACT_PROMPT.format(tool_descriptions="TOOLS")
    assert all(text in prompt for text in ("TOOLS", "await fs.writeFile", "await shell")) and "Sync" not in prompt


def test_precompiling_names_the_file(capsys):
    assert cli.precompile_main(["-v"]) == 0
    assert str(amla.precompile_module()) in capsys.readouterr().out and amla.precompile_module().exists()


CODEACT_AGENT = """
import asyncio
from langchain_core.language_models import FakeListChatModel
from wardian.amla import ConstraintSet, Param, ToolCallCap, create_amla_codeact

def pay(amount: int):
    return f"paid {amount}"

async def pay_later(amount: int):
    return f"will pay {amount}"

small = [ToolCallCap("*", ConstraintSet([Param("amount") <= 100]))]
for tool in pay, pay_later:
    blocks = [f"```javascript\\nconsole.log(await {tool.__name__}({{amount: {n}}}))\\n```" for n in (40, 4000)]
    agent = create_amla_codeact(FakeListChatModel(responses=[*blocks, "done"]), [tool], capabilities=small).compile()
    task = {"messages": [("user", "go")]}
    state = agent.invoke(task) if tool is pay else asyncio.run(agent.ainvoke(task))
    _, _, paid, _, refused, answer = (message.content for message in state["messages"])
    print(paid.strip(), "failed constraint check" in refused, answer)
"""


def test_a_codeact_agent_runs_its_blocks_under_the_capabilities():
    # `cargo xtask python` installs the framework there, with the older LangGraph that it needs.
    paths = [Path(amla.__file__).parents[2], Path(sys.prefix, "codeact")]
    env = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, paths))}
    done = subprocess.run([sys.executable, "-S", "-c", CODEACT_AGENT], env=env, capture_output=True, text=True)
    assert done.stdout == "paid 40 True done\nwill pay 40 True done\n", done.stderr
