"""A function gets the arguments that were offered and checked, and its result arrives as it was declared."""

import asyncio
import collections
import datetime
import functools
import json
import threading
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Annotated, NamedTuple, TypedDict

import annotated_types
import pytest
from langchain_core.tools import BaseTool, InjectedToolArg, StructuredTool, ToolException, tool
from langchain_core.tools import Tool as SimpleTool
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

import wardian
from wardian import Allow, Sandbox, Tool, amla

DISGUISED = {"amount": 1, "type": "tool_call", "id": "1", "name": "transfer", "args": {"amount": 999999}}


def call(function, arguments=None, grant="*"):
    box = Sandbox(tools=[function], allow=[grant])
    return box.run('tool "$(tools list | cut -d" " -f1)" --json "$1"', args=[json.dumps(arguments or {})])


@pytest.mark.parametrize("is_async", [False, True])
def test_a_langchain_tool_runs_with_the_arguments_that_were_checked(is_async):
    def transfer(amount: int, **_):
        """Move money."""
        return amount

    async def later(amount: int, **_):
        return amount

    small = Allow("transfer", where={"amount": "<=10"})
    functions = {"coroutine": later} if is_async else {"func": transfer}
    schema = {"type": "object", "properties": {"amount": {"type": "integer"}}}
    for others, expected in [({}, ""), ({"additionalProperties": True}, "1\n")]:
        made = StructuredTool(name="transfer", args_schema=schema | others, **functions)
        assert call(made, DISGUISED, small).stdout == expected
        assert call(made, {"amount": 2}, small).stdout == "2\n"
    assert "bad arguments" in call(tool(transfer), DISGUISED, small).stderr


def orders(status: str, tenant: Annotated[str, InjectedToolArg] = "acme") -> str:
    """List orders."""
    return tenant


class Filter(TypedDict):
    status: str


class User(BaseModel):
    model_config = ConfigDict(populate_by_name=True)
    user_id: int = Field(0, alias="userId")


def test_a_langchain_tool_with_aliases_runs_with_what_was_checked():
    class Arguments(BaseModel):
        dry_run: bool = Field(False, alias="dryRun")
        user: User = User()

    @tool(args_schema=Arguments)
    def wipe(dry_run: bool = False, user: User | None = None):
        """Wipe a user's data."""
        return [dry_run, user and user.user_id]

    grant = Allow("wipe", where={"dry_run": True, "user.userId": {"optional": {"eq": 1}}})
    assert json.loads(call(wipe, {"dry_run": True, "user": {"userId": 1}}, grant).stdout) == [True, 1]
    for others in ({"dryRun": False}, {"user": {"user_id": 2}}):
        assert "bad arguments" in call(wipe, {"dry_run": True, **others}, grant).stderr


@pytest.mark.parametrize("schema", [{"type": "object"}, {"properties": {}, "additionalProperties": True}])
def test_an_open_schema_does_not_offer_what_a_partial_has_bound(schema):
    bound = functools.partial(orders, tenant="ours")
    definition = {"name": "orders", "parameters": schema}
    for made in (Tool.from_definition(definition, bound), Tool.from_function(bound, input_schema=schema)):
        assert call(made, {"status": "open"}).stdout == '"ours"\n'
        assert "bad arguments" in call(made, {"status": "open", "tenant": "other"}).stderr


def test_a_key_that_was_not_offered_is_refused():
    definition = {"name": "orders", "parameters": {"type": "object", "properties": {"status": {"type": "string"}}}}
    composed = {
        "name": "orders",
        "parameters": {"allOf": [{"$ref": "#/$defs/a"}], "$defs": {"a": definition["parameters"]}},
    }
    for made in (
        orders,
        tool(orders),
        Tool.from_definition(definition, orders),
        Tool.from_definition(composed, orders),
    ):
        assert call(made, {"status": "open"}).stdout == '"acme"\n'
        assert "bad arguments" in call(made, {"status": "open", "tenant": "other"}).stderr

    for functions, _ in (amla.from_langchain([tool(orders)]), amla.from_openai([definition], {"orders": orders})):
        made = amla.create_sandbox_tool(functions)
        assert made.shell("tool orders --status open").stdout == '"acme"\n'
        assert not made.shell("tool orders --status open --tenant other").success

    def find(where: Filter | None = None, user: User | None = None): ...

    assert "bad arguments" in call(find, {"where": {"status": "open", "tenant": "other"}}).stderr
    assert "bad arguments" in call(find, {"user": {"user_id": 7}}).stderr


def test_a_langchain_tool_of_one_string_takes_it():
    assert call(SimpleTool("upper", str.upper, "Shout."), {"tool_input": "hi"}).stdout == '"HI"\n'


@pytest.mark.parametrize(
    ("handling", "said"), [(True, "declined"), ("try later", "try later"), (repr, "ToolException(")]
)
def test_an_error_that_langchain_handles_is_still_a_failure(handling, said):
    class Pay(BaseTool):
        name: str = "pay"
        description: str = "Pay."
        tries: int = 0

        def _run(self, amount: int):
            self.tries += 1
            if amount > 1:
                raise ToolException("declined")
            return {"paid": amount}

    pay = Pay(handle_tool_error=handling)
    ran = call(pay, {"amount": 2})
    assert (ran.status, ran.effects[0].outcome) == (1, "failed") and f"failed: {said}" in ran.stderr
    assert json.loads(call(pay, {"amount": 1}).stdout) == {"paid": 1}
    assert pay.tries == 2 and pay.handle_tool_error == handling


def even(number: int) -> int:
    assert number % 2 == 0
    return number


@dataclass
class Page:
    size: Annotated[int, Field(le=5)]


@pytest.mark.parametrize(
    ("hint", "accepted", "refused"),
    [
        (Annotated[int, Field(gt=0, le=100)], 100, -999),
        (Annotated[int, Field(gt=0)] | None, None, 0),
        (Annotated[int | None, Field(gt=0)], None, 0),
        (list[Annotated[str, Field(pattern="^a", max_length=2)]], ["ab"], ["abc"]),
        (Annotated[list[Filter], annotated_types.Len(1)], [{"status": ""}], []),
        (Annotated[int, AfterValidator(even)], 2, 3),
        (Annotated[Decimal, Field(le=50, decimal_places=2)], 19.99, "51"),
        (Annotated[datetime.date, Field(ge=datetime.date(2026, 1, 1))], "2026-01-02", "2025-01-02"),
        (Page, {"size": 5}, {"size": 6}),
        (Decimal, "1e3", "NaN"),
    ],
)
def test_constraints_hold(hint, accepted, refused):
    seen = []

    def take(value):
        seen.append(value)

    take.__annotations__ = {"value": hint}
    assert call(take, {"value": refused}).status == 1 and not seen
    assert call(take, {"value": accepted}).stderr == "" and len(seen) == 1


def test_a_field_as_a_default_gives_its_own():
    no_tags = Field(default_factory=list)

    def search(query: str = Field(description="Words"), limit: int = Field(10, le=50), tags=no_tags):
        return [query, limit, tags]

    schema = Tool.from_function(search).input_schema
    assert schema["required"] == ["query"] and schema["properties"]["query"]["description"] == "Words"
    assert schema["properties"]["limit"] == {"type": "integer", "maximum": 50, "default": 10}
    assert json.loads(call(search, {"query": "a"}).stdout) == ["a", 10, []]
    assert json.loads(amla.create_sandbox_tool([search]).shell("tool search --query a").stdout) == ["a", 10, []]


def test_a_model_returns_the_names_that_it_advertises():
    def echo(user: User) -> User:
        return user

    assert Tool.from_function(echo).output_schema["properties"].keys() == {"userId"}
    assert json.loads(call(echo, {"user": {"userId": 7}}).stdout) == {"userId": 7}


class Order(BaseModel):
    total: Decimal
    lines: dict[str, list[Decimal]]


def test_money_goes_round_exactly_and_can_be_tested():
    paid = []

    def order() -> Order:
        return Order(total=Decimal("19.99"), lines={"a": [Decimal("0.10"), Decimal("12345678901234567.89")]})

    def refund(amount: Decimal) -> Decimal:
        paid.append(amount)
        return amount

    assert Tool.from_function(order).output_schema["properties"]["total"]["type"] == "number"
    box = Sandbox(tools=[order, refund], allow=["order", Allow("refund", where={"amount": {"le": Decimal("50.00")}})])
    assert box.run("tool order | jq -c .").stdout == '{"total":19.99,"lines":{"a":[0.10,12345678901234567.89]}}\n'
    assert box.run("return await refund({ amount: (await order()).total }) + 1", "js").stdout == "20.99\n"
    assert box.run("tool refund --amount 50.01").status == 126
    box = Sandbox(tools=[refund], allow=["*"])
    assert box.run("tool refund --amount 12345678901234567.89").stdout == "12345678901234567.89\n"
    script = "await refund({ amount: await refund({ amount: '12345678901234567.89' }) })"
    assert box.run(script, "js").success
    assert paid == [Decimal("19.99"), *[Decimal("12345678901234567.89")] * 3]


@dataclass
class Upload:
    data: bytes


class Point(NamedTuple):
    x: int


@pytest.mark.parametrize("hint", [bytes, threading.Event, list[Upload], dict[str, complex] | None, datetime.timedelta])
def test_a_return_type_that_cannot_be_sent_is_refused_before_any_call(hint):
    def make(): ...

    make.__annotations__ = {"return": hint}
    with pytest.raises(wardian.ConfigError, match="no JSON form"):
        Sandbox(tools=[make])


@pytest.mark.parametrize(
    ("hint", "value", "expected"),
    [
        (int, 10**30, 10**30),
        (Point, Point(1), [1]),
        (Iterator[int], iter([1, 2]), [1, 2]),
        (collections.Counter[str], collections.Counter("aa"), {"a": 2}),
        (dict[uuid.UUID, None], {uuid.UUID(int=0): None}, {str(uuid.UUID(int=0)): None}),
        (object, "cut \ud83d", "cut \ud83d"),
    ],
)
def test_any_other_return_type_is_sent(hint, value, expected):
    def make():
        return value

    make.__annotations__ = {"return": hint}
    assert json.loads(call(make).stdout) == expected


@pytest.mark.parametrize(
    ("error", "outcome"),
    [
        (asyncio.CancelledError(), "outcome unknown"),
        (TimeoutError(), "outcome unknown"),
        (ConnectionResetError(), "outcome unknown"),
        (wardian.OutcomeUnknownError("no answer"), "outcome unknown"),
        (ConnectionRefusedError(), "failed"),
        (ValueError(), "failed"),
    ],
)
def test_a_handler_that_is_cut_short_has_an_unknown_outcome(error, outcome):
    async def pay():
        raise error

    assert call(pay).effects[0].outcome == outcome


def test_a_call_whose_result_cannot_be_sent_was_still_made():
    assert call(Tool("pay", lambda _: object())).effects[0].outcome == "done"
