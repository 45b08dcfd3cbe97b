"""`wardian mcp`, driven by the official clients."""

import asyncio
import json
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

import pytest
from mcp import MCPError
from mcp.types import ElicitResult
from support import ERAS, EVERYTHING, MODERN, PAID, PAYMENTS, ROOT, Place, connect, eventually

pytestmark = pytest.mark.anyio
every_way = pytest.mark.parametrize(("transport", "era"), [(it, era) for it in ("stdio", "http") for era in ERAS])
YES = ElicitResult(action="accept", content={"approve": True})


@every_way
async def test_a_lasting_sandbox_with_tools_and_files(place: Place, transport: str, era: str) -> None:
    place.mock(grants='[[allow]]\ntool = "mock/e*"\nmax_calls = 9')
    async with place.connect(transport, era) as model:
        tools = {tool.name: tool for tool in (await model.client.list_tools()).tools}
        assert list(tools) == ["run", "search_tools", "describe_tool", "read_file", "write_file"]
        has_handles = (transport, era) == ("http", MODERN)
        assert ("sandbox" in tools["run"].input_schema["properties"]) == has_handles

        found = await model.call("search_tools", query="echo")
        assert found == "mock.echo(args?: Record<string, unknown>): Promise<unknown> // Does echo\n"
        assert "9 calls" in await model.call("describe_tool", name="mock.echo")
        assert "no such tool is granted" in await model.call("describe_tool", name="mock.pay") and model.is_error

        await model.call("write_file", path="in/a", content="é")
        assert bool(model.handle) == has_handles
        assert await model.run("x=1; cat in/a") == "é" and not model.is_error
        assert await model.run("n = mock.echo(n=3)['n']", lang="py") == "[no output]"
        assert (await model.run("n + 1", lang="py")).strip() == "4"
        assert await model.run("state.n = (await mock.echo({ n: 2 })).n", lang="js") == "[no output]"
        assert await model.run("echo $x; node -p state.n; echo bad >&2; exit 3") == "1\n2\n[stderr]\nbad\n[status 3]"
        assert model.is_error

        for arguments, said in [({"script": ""}, "unknown field"), ({"code": "", "lang": "pl"}, "no language")]:
            assert said in await model.call("run", **arguments) and model.is_error
        with pytest.raises(MCPError, match="called from a script"):
            await model.call("mock.echo")


async def test_long_output_is_cut_and_can_be_read_in_parts(place: Place) -> None:
    async with place.connect("stdio", "legacy", "--output-budget", "1000") as model:
        whole = "".join(f"{n}é\n" for n in range(1, 1001))
        shown = await model.run("printf '%sé\\n' {1..1000}; head -c 900 /dev/zero | tr '\\0' '\\377' >&2")
        assert shown.startswith("1é\n2é\n") and "\n1000é\n[stderr]\n" in shown and len(shown.encode()) < 1200
        assert f"cut from {len(whole.encode())} bytes; all of it is in /tmp/output/1.stdout" in shown
        read, offset = "", "0"
        while offset:
            part = await model.call("read_file", path="/tmp/output/1.stdout", offset=int(offset))
            text, _, note = part.partition("[the file has ")
            read, offset = read + text, note[:-1].rpartition(" ")[2]
        assert read == whole
        assert "not UTF-8" in await model.call("read_file", path="/tmp/output/1.stderr")
        assert await model.call("read_file", path="/tmp/output/1.stderr", offset=897, encoding="base64") == "////"
        await model.call("write_file", path="p", content="iVBORw0KGgo=", encoding="base64")
        assert await model.call("read_file", path="p") == "<image/png>"
        assert "No such file" in await model.call("read_file", path="gone") and model.is_error


@every_way
async def test_progress_is_sent_and_cancellation_reaches_the_tool(place: Place, transport: str, era: str) -> None:
    place.mock(keys='timeout = "1h"')
    async with place.connect(transport, era, "--timeout", "1h") as model:
        has_begun = asyncio.Event()

        async def on_progress(progress: float, total: float | None, message: str) -> None:
            if message.endswith("s: begun") and place.events():
                has_begun.set()

        await model.run("x=before")
        running = asyncio.create_task(model.run("x=kept; echo begun; tool mock.stall", progress=on_progress))
        await asyncio.wait_for(has_begun.wait(), 60)
        running.cancel()
        assert await asyncio.wait_for(model.run("echo $x"), 60) == "kept\n"
        eventually(lambda: "cancelled" in place.events())


@every_way
async def test_the_user_is_asked_about_each_call(place: Place, transport: str, era: str) -> None:
    answers = {20: YES, 30: ElicitResult(action="decline"), 40: ElicitResult(action="cancel"), 60: YES}
    answers[50] = ElicitResult(action="accept", content={"approve": False})
    asked = []

    async def ask(context: Any, params: Any) -> ElicitResult:
        asked.append(params.message.splitlines()[-1])
        return answers[json.loads(asked[-1].removeprefix("mock.pay "))["amount"]]

    place.mock(grants=PAYMENTS)
    script = """
        const pay = (amount) => mock.pay({ amount, to: "é\\u202e" }).then(() => amount, (error) => error.name);
        console.log(await pay(1), await pay(20));
        return Promise.all([30, 40, 50, 60].map(pay));
    """
    async with place.connect(transport, era, elicitation_callback=ask) as model:
        first, rest = (await model.run(script, lang="js")).split("\n", 1)
    assert (first, json.loads(rest)) == ("1 20", ["CapabilityError"] * 3 + [60])
    assert sorted(asked) == [f'mock.pay {{"amount":{n},"to":"é\\u202e"}}' for n in sorted(answers)]
    assert [json.loads(event[4:])["amount"] for event in place.events()] == [1, 20, 60]


@pytest.mark.parametrize("transport", ["stdio", "http"])
async def test_request_state_is_not_trusted(place: Place, transport: str) -> None:
    async def never(context: Any, params: Any) -> ElicitResult:
        raise AssertionError

    place.mock(grants=PAYMENTS)
    async with place.connect(transport, MODERN, elicitation_callback=never) as model:
        script = {"code": "tool mock.pay --amount 20"}

        async def attempt(arguments: dict[str, str], **retry: Any) -> Any:
            return await model.client.session.call_tool("run", arguments, allow_input_required=True, **retry)

        question = await attempt(script)
        state, yes = question.request_state, dict.fromkeys(question.input_requests, YES)
        altered = state[:-1] + ("1" if state.endswith("0") else "0")
        for arguments, forged in [(script, altered), (script, "x"), (script, "x.y"), ({"code": "true"}, state)]:
            with pytest.raises(MCPError, match="requestState"):
                await attempt(arguments, input_responses=yes, request_state=forged)
        await attempt(script, input_responses=yes)
        again = await attempt(script, input_responses={"other": YES}, request_state=state)
        assert again.input_requests.keys() == yes.keys() and place.events() == []

        done = await attempt(script, input_responses=yes, request_state=again.request_state)
        assert model.read(done) == PAID
        for used in (state, again.request_state):
            with pytest.raises(MCPError, match="requestState"):
                await attempt(script, input_responses=yes, request_state=used)
        assert place.events() == ['pay {"amount": 20}']


@pytest.mark.parametrize(("transport", "era"), [("stdio", "legacy"), ("http", MODERN)])
async def test_without_elicitation_only_the_command_approves(place: Place, transport: str, era: str) -> None:
    def answer(shown: str, verb: str) -> None:
        command = re.findall(r"wardian session approve (\S+ \S+)", shown)[0]
        assert place.wardian("session", verb, *command.split()).returncode == 0

    place.mock(grants=PAYMENTS)
    async with place.connect(transport, era, "--approval-wait", "0") as model:
        shown = await model.run("echo a | tee f; for n in 20 30 40; do tool mock.pay --amount $n; done")
        assert shown.startswith('a\n[status 75]\nwaiting for approval: mock.pay {"amount":20}') and model.is_error
        assert await model.call("resume") == shown
        assert "unknown field" in await model.call("resume", approve=True)
        assert "an earlier run is waiting" in await model.run("true")
        assert await model.call("read_file", path="f") == "a\n"
        assert place.events() == []
        answer(shown, "approve")
        answer(await model.call("resume"), "deny")
        assert '{"amount":40}' in await model.call("resume")
        ended = await model.call("resume", abort=True)
        assert ended.startswith(f"a\n{PAID}[stderr]\nmock.pay: denied") and ended.endswith("[status 130]")
        assert place.events() == ['pay {"amount": 20}']
        assert place.wardian("session", "list").stdout == ""


async def test_a_request_waits_for_the_command(place: Place) -> None:
    place.mock(grants=PAYMENTS)
    async with place.connect("stdio", "legacy", "--approval-wait", "1h") as model:
        running = asyncio.create_task(model.run("tool mock.pay --amount 20"))
        listed = await asyncio.to_thread(eventually, lambda: place.wardian("session", "list").stdout)
        assert "recorded" in place.wardian("session", "approve", listed.split()[0]).stderr
        assert await running == PAID


def test_no_script_can_reach_the_store_or_a_servers_program(place: Place) -> None:
    for name in ("store", "code"):
        (place.path / name).mkdir()
    (place.path / "code/settings").write_text("")
    place.mock("code/settings", grants=PAYMENTS)
    for name in ("store", "code"):
        ran = place.wardian("mcp", "--manifest", "wardian.toml", "--store", "store/db", "--mount", f"{name}:/m:rw")
        assert ran.returncode == 125 and "would let a script change" in ran.stderr


@pytest.mark.parametrize("era", ERAS)
async def test_connections_share_their_budgets_and_nothing_else(place: Place, era: str) -> None:
    place.mock(grants=PAYMENTS)
    with place.listen() as endpoint:
        async with connect(endpoint, era) as first, connect(endpoint, era) as second:
            pay = "tool mock.pay --amount 1 &>/dev/null; echo $?"
            assert await first.run(f"x=1; touch mine; {pay}") == "0\n"
            assert await second.run(f"ls; echo x=$x; {pay}; {pay}") == "x=\n0\n126\n"
            assert await first.run("ls") == "mine\n"
            await second.run("ls", sandbox="0" * 32)
            assert second.is_error


@pytest.mark.parametrize("grants", [EVERYTHING + "ask = true", '[[allow]]\ntool = "mock/get_2*9"'])
async def test_500_tools_take_under_6_kb(place: Place, grants: str) -> None:
    place.mock("many", grants=grants)
    async with place.connect("http", MODERN) as model:
        listed = await model.client.list_tools()
        assert len(listed.model_dump_json(by_alias=True, exclude_none=True).encode()) < 6000
        assert (await model.call("search_tools", query="kind299")).startswith("mock.get_299(")
        assert len(await model.call("search_tools")) < 17_000
        assert "\n# mock.get_299" in "\n" + await model.run("tools info mock.get_299")


@every_way
def test_the_typescript_client(place: Place, node: Path, transport: str, era: str) -> None:
    def drive(**server: Any) -> Any:
        command = ["node", str(node / "drive.mjs"), json.dumps({"era": era, **server})]
        return json.loads(subprocess.check_output(command, env=place.env, timeout=120))

    place.mock(grants=PAYMENTS)
    if transport == "stdio":
        seen = drive(command=place.command("--timeout", "1h"))
    else:
        with place.listen("--timeout", "1h") as endpoint:
            seen = drive(**vars(endpoint))
    assert seen == {
        "version": "2025-11-25" if era == "legacy" else era,
        "tools": ["run", "search_tools", "describe_tool", "read_file", "write_file", "resume"],
        "asked": ['mock.pay {"amount":20}', 'mock.pay {"amount":30}'],
        "paid": f"{PAID}126\n",
        "progress": ["begun"],
        "afterCancel": "kept\n",
    }


def test_the_worked_example_gives_the_manuals_figures(place: Place) -> None:
    example, manual = ROOT / "examples/mcp", (ROOT / "docs/mcp.md").read_text()
    env = {**place.env, "PATH": f"{Path(sys.executable).parent}:{place.env['PATH']}"}
    printed = subprocess.check_output([sys.executable, example / "compare.py"], env=env, text=True)
    answer, table = printed.split("\n\n")
    owed = {n: sum(1000 + i * i * 37 % 90_000 for i in range(0, 3000, 7) if i * 7 % 200 == n) for n in range(2, 200, 3)}
    most = sorted(owed, key=lambda n: -owed[n])[:3]
    assert [(it["name"], it["owed"]) for it in json.loads(answer)] == [(f"Company {n}", owed[n]) for n in most]
    assert table in manual and (example / "overdue.js").read_text() in manual


async def test_the_servers_own_token_is_masked(place: Place) -> None:
    place.env["WARDIAN_MCP_TOKEN"] = "tok_0123456789abcdef"
    program = """["sh", "-c", 'echo "got $WARDIAN_MCP_TOKEN" >&2; exit 1']"""
    place.write(f'[tools.t]\ncommand = {program}\ninherit = ["WARDIAN_MCP_TOKEN"]\n[[allow]]\ntool = "t"')
    async with place.connect("http", "legacy") as model:
        assert f"got {'*' * 20}" in await model.run("tool t")
