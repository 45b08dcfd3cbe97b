"""Tools from functions and definitions."""

from __future__ import annotations

import datetime
import enum
import functools
import json
import threading
from dataclasses import dataclass, field
from typing import Annotated, Literal, TypedDict

import pydantic
import pytest

import wardian
from wardian import Sandbox, Tool


class Color(enum.Enum):
    RED = "red"


@dataclass
class Node:
    value: int
    children: list[Node] = field(default_factory=list)


@dataclass
class Cat:
    kind: Literal["cat"]


@dataclass
class Dog:
    kind: Literal["dog"]


class Page(TypedDict, total=False):
    color: Color


class Address(pydantic.BaseModel):
    city: str


class Customer(pydantic.BaseModel):
    address: Address


def call(tool, arguments=None):
    box = Sandbox(tools=[tool], allow=["**"])
    return box.run(f"return await tools.call(tools.list()[0].name, {json.dumps(arguments or {})})", "js")


@pytest.mark.parametrize(
    ("hint", "given", "received", "refused"),
    [
        (int, 2, 2, "2"),
        (float, 2, 2.0, "2"),
        (Literal["a", "b"], "a", "a", "c"),
        (Color, "red", Color.RED, "blue"),
        (Color | None, None, None, "blue"),
        (Color | int, 3, 3, 1.5),
        (list[Color], ["red"], [Color.RED], "red"),
        (tuple[int, str], [1, "a"], (1, "a"), [1]),
        (set[int], [1], {1}, ["a"]),
        (dict[str, Color], {"a": "red"}, {"a": Color.RED}, {"a": 1}),
        (Node, {"value": 1, "children": [{"value": 2}]}, Node(1, [Node(2)]), {}),
        (Cat | Dog, {"kind": "dog"}, Dog("dog"), {"kind": "cow"}),
        (Page, {"color": "red"}, {"color": Color.RED}, {"color": 1}),
        (Customer, {"address": {"city": "Oslo"}}, Customer(address=Address(city="Oslo")), {"address": {}}),
        (datetime.date, "2026-01-02", datetime.date(2026, 1, 2), 5),
    ],
)
def test_a_hint_checks_and_converts_its_argument(hint, given, received, refused):
    seen = []

    def take(value):
        seen.append(value)
        return value

    take.__annotations__ = {"value": hint}
    assert "bad arguments" in call(take, {"value": refused}).stderr
    assert call(take, {"value": given}).success
    assert seen == [received] and type(seen[0]) is type(received)


@pytest.mark.parametrize(
    "sections",
    [
        "Args:\n    amount (int): In\n        cents.\n",
        ":param amount: In\n    cents.\n",
        "Parameters\n----------\namount : int\n    In cents.\n",
    ],
)
def test_docstrings_describe_parameters(sections):
    def refund(amount: int, note: Annotated[str, "Shown to the customer"] = "none"): ...

    refund.__doc__ = f"Give money back.\n\n{sections}"
    tool = Tool.from_function(refund)
    assert tool.description == "Give money back."
    assert tool.input_schema["required"] == ["amount"]
    assert tool.input_schema["properties"] == {
        "amount": {"type": "integer", "description": "In cents."},
        "note": {"type": "string", "description": "Shown to the customer", "default": "none"},
    }


def test_a_hint_with_no_json_form_is_refused():
    def wait(event: threading.Event): ...

    with pytest.raises(wardian.ConfigError, match=r"wait.*Event"):
        Tool.from_function(wait)


def test_a_script_cannot_override_what_a_partial_has_bound():
    def orders(tenant: str, **filters):
        return tenant

    tool = functools.partial(orders, tenant="acme")
    assert call(tool).stdout == "acme\n"
    assert "bad arguments" in call(tool, {"tenant": "other"}).stderr


def test_shell_flags_take_their_hinted_types():
    def echo(code: str, count: int | None = None):
        return [code, count]

    result = Sandbox(tools=[echo], allow=["echo"]).run("tool echo --code 007 --count 7")
    assert json.loads(result.stdout) == ["007", 7]
    assert [effect.outcome for effect in result.effects] == ["done"] and result.usage.tool_calls == 1


@pytest.mark.parametrize(
    ("error", "message"),
    [(KeyError("id"), "failed: KeyError: 'id'"), (wardian.ToolError("no"), "failed: no"), (SystemExit(), "SystemExit")],
)
def test_an_exception_reaches_the_script_without_its_traceback(error, message):
    def fail():
        raise error

    stderr = call(fail).stderr
    assert message in stderr and __file__ not in stderr


@pytest.mark.parametrize("value", [float("nan"), object()])
def test_a_result_that_is_not_json_fails_the_call(value):
    assert "not JSON" in call(Tool("odd", lambda _: value)).stderr


@pytest.mark.parametrize("wrap", [lambda it: it, lambda it: {"type": "function", "function": it}])
@pytest.mark.parametrize("key", ["parameters", "input_schema", "inputSchema"])
def test_definitions_become_tools(wrap, key):
    definition = wrap({"name": "math.double", key: {"type": "object", "required": ["n"]}})
    tool = Tool.from_definition(definition, lambda n: 2 * n)
    assert call(tool, {"n": 4}).stdout == "8\n" and "bad arguments" in call(tool).stderr


def test_a_tool_knows_its_call():
    result = call(Tool("who", lambda _: wardian.current_call().id))
    assert result.stdout.strip() == result.effects[0].id


def test_an_inline_tool_runs_on_the_calling_thread():
    assert call(Tool("here", lambda _: str(threading.get_ident()), inline=True)).stdout == f"{threading.get_ident()}\n"


@pytest.mark.parametrize(
    "value",
    [None, True, -(2**63), 2**64 - 1, 0.1, 1e300, "\u00e9\U0001f600\0", [], {"b": [1, 1.0, {}], "a": False}, {1: (2,)}],
)
def test_values_cross_as_the_json_module_would_carry_them(value):
    seen = []
    box = Sandbox(tools=[Tool("give", lambda _: {"v": value}), Tool("take", seen.append)], allow=["*"])
    assert box.run('tool take --json "$(tool give)"').success
    assert repr(seen) == repr([json.loads(json.dumps({"v": value}))])


def test_a_result_with_a_cycle_or_a_nan_is_a_failure():
    cycle = []
    cycle.append(cycle)
    for value in (cycle, [float("nan")], {"a": object()}):
        box = Sandbox(tools=[Tool("give", lambda _, value=value: value)], allow=["*"])
        assert "its result is not JSON" in box.run("tool give").stderr
