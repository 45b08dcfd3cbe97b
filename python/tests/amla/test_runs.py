"""`Sandbox`: enforcement, the two guests, audit, tokens, the runtime, and sizes that Amla could not take."""

import asyncio
import json

import pytest

from wardian import amla
from wardian.amla import ConstraintSet, Param, Runtime, Sandbox, ToolCallCap, ToolDefinition
from wardian.amla.auth import EphemeralAuthority

TRY = "for (const n of %s) await %s({n}).then(() => console.log('ok'), (e) => console.log(e.message.split('\\n')[0]))"


def echoing(*names, schema=None, **options):
    tools = [ToolDefinition(name, 'Says "it"\nback.', schema or {}) for name in names]
    return Sandbox(tools=tools, tool_handler=lambda method, params: {"method": method, **params}, **options)


def test_files_last_and_variables_do_not():
    with Sandbox() as box:
        box.shell("x=1; export y=2; cd /tmp; cat > /workspace/f", stdin="data")
        assert box.shell('echo "$x$y"; pwd') == "\n/workspace\n"
        assert box.execute("ignored", stdin=b"return await fs.readFile('f')") == "data\n"
    with pytest.raises(RuntimeError, match="not initialized"):
        box.execute("1")
    assert (box.last_stderr, box.can_call("a")) == ("", False)


def test_output_streams_by_line_and_errors_show_on_stderr():
    box, pieces = Sandbox(), []
    assert box.execute("console.log(1); console.log(2)\nthrow new TypeError('no')", pieces.append) == "1\n2\n"
    assert pieces == ["1\n", "2\n"] and "TypeError: no" in box.last_stderr and ":2" in box.last_stderr
    assert box.last_exit_code == 1


def test_async_handlers():
    arrived = []

    async def handle(method, params):
        arrived.append(method)
        while len(arrived) < 2:
            await asyncio.sleep(0)
        return 1

    box = Sandbox(tools=[ToolDefinition("a", "")], tool_handler=handle)
    assert box.execute("await a()") == "" and "execute_async" in box.last_stderr
    assert asyncio.run(box.execute_async("return await Promise.all([a(), a()])")) == "[1,1]\n"


def test_omitted_capabilities_allow_and_empty_ones_deny():
    assert echoing("a").execute(TRY % ([1], "a")) == "ok\n"
    assert "No capability authorizes method 'mcp:a'" in echoing("a", capabilities=[]).execute(TRY % ([1], "a"))


def test_calls_fall_through_and_refusals_cost_nothing():
    small = ToolCallCap("pay/*", ConstraintSet([Param("n") <= 5]), max_calls=1)
    box = echoing("pay/a", "pay/b", capabilities=[small, ToolCallCap("mcp:pay/*", small.constraints, max_calls=1)])
    too_large, first = box.execute(TRY % ([9, 1], "pay_a")).splitlines()
    second, spent = box.execute(TRY % ([1, 1], "pay.b")).splitlines()
    assert first == second == "ok" and "Call limit exceeded for 'cap:tool-call:pay/*': max 1 calls" in spent
    assert "tool call 'mcp:pay/a' failed: permission_denied" in too_large and "failed constraint check" in too_large
    assert list(box.get_call_counts().values()) == [0, 0] and not box.can_call("pay/a", {"n": 1})


def test_a_failing_handler_costs_a_call():
    box = Sandbox(b"", [ToolDefinition("a", "")], [ToolCallCap("a", max_calls=2)], [], lambda *_: 1 / 0)
    assert "internal: Tool 'mcp:a' failed: division by zero" in box.execute(TRY % ([1], "a"))
    assert box.get_remaining_calls("cap:tool-call:a") == 1


def test_a_capabilitys_schema_is_checked():
    box = echoing("a", capabilities=[ToolCallCap("a", input_schema={"properties": {"n": {"maximum": 1}}})])
    assert [line == "ok" for line in box.execute(TRY % ([1, 2], "a")).splitlines()] == [True, False]


@pytest.mark.parametrize(
    ("name", "spelling"),
    [("my-tool", "my_tool"), ("math.add", "math_add"), ("math.add", "math.add"), ("gh:issue", "issue"),
     ("gh:issue", "gh_issue"), ("2fa", "_2fa"), ("a b", "a_b")],
)  # fmt: skip
def test_tool_names(name, spelling):
    box = echoing(name)
    assert (
        box.execute(f"return (await {spelling}()).method") == box.shell(f"tool '{name}' | jq -r .method") == name + "\n"
    )


def test_names_that_collide_are_refused():
    with pytest.raises(ValueError, match="x_y"):
        echoing("x.y", "x_y")


@pytest.mark.parametrize(
    ("code", "stdout"),
    [
        ("console.log('%s', {a: [1, 'b']}, null, undefined)", '%s {"a":[1,"b"]} null undefined'),
        ("const a = {m: new Map([[1, 2]])}; a.a = a; console.info(a)", '{"m":{"1":2},"a":"[Circular]"}'),
        ("return [listTools(), getToolInfo('b')]", '[["a"],null]'),
        ("return [await fs.writeFile('f', {a: 1}), await fs.readFile('f')]", r'[null,"{\"a\":1}"]'),
        ("await fs.mkdir('d/e', {recursive: true}); return await fs.readdir('d')", '["e"]'),
        ("return await shell.exec('nosuch').catch((e) => e.message.includes('not found'))", "true"),
        ("return await fs.exists('x')", "false"),
        ("const it = await fs.stat('/tmp'); return [it.isFile, it.isDirectory]", "[false,true]"),
        ("await fs.writeFile('/f', '').catch((e) => console.log(e.message.slice(0, 7)))", "EACCES:"),
        ("return await shell('echo a; exit 2')", r'{"stdout":"a\n","stderr":"","exitCode":2}'),
        ("return JSON.parse(await shell.run('tool a')).method", "a"),
        ("setTimeout(() => console.log('later'), 1); 5", "later"),
        ("const fs = 1, process = 2; return [fs, process]", "[1,2]"),
        ("import path from 'node:path'; console.log([path.sep])", '["/"]'),
    ],
)  # fmt: skip
def test_javascript(code, stdout):
    box = echoing("a")
    assert box.execute(code) == stdout + "\n", box.last_stderr


def test_the_shell_and_its_tool_commands():
    schema = {"properties": {"id": {"type": "string"}, "n": {"type": "integer"}, "on": {"type": "boolean"}}}
    box = echoing("a", schema=schema)
    assert json.loads(box.shell("tool a --id 007 --n=-5 --on")) == {"method": "a", "id": "007", "n": -5, "on": True}
    assert box.shell("""for n in 1 2; do tool a --json '{"n": '$n'}' | jq .n; done""") == "1\n2\n"
    for command in ("tool --list", "tool --help a", "tools list", "tools info a", "tools search back"):
        assert "Says" in box.shell(command), command
    assert box.shell("tool b") == "" and box.last_stderr


def test_audit(tmp_path):
    config = amla.AuditConfig(tmp_path / "log", "agent", None, True, tmp_path / "bin", lambda it: {**it, "more": 1})
    with echoing("a", audit_config=config, capabilities=[]) as box:
        box.audit_collector.new_turn()
        box.execute("console.log('out'); await a({n: 1})")
    lines = [json.loads(line) for line in config.output_path.read_text().splitlines()]
    assert [line["type"] for line in lines] == ["command_create", "tool_call", "stream_chunk", "command_exit"]
    assert lines[0]["command_preview"].startswith("console.log") and lines[1]["verdict"] == "denied"
    assert {"agent_id": "agent", "turn_id": 1, "more": 1, "exit_code": 1}.items() <= lines[3].items()
    (chunk,) = box.get_audit_entries("stream_chunk")
    assert chunk.binary_path.read_bytes() == b"out\n" and chunk in box.get_audit_entries(since=chunk.timestamp)
    assert list(Sandbox().get_audit_entries()) == []


def test_a_tokens_grants_are_enforced():
    authority = EphemeralAuthority()
    signed = {
        "pca": authority.create_pca(["tool_call:a"]).to_cbor(),
        "trusted_authorities": [authority.public_key_hex()],
    }
    for box in (echoing("a", "b", **signed), echoing("a", "b", capabilities=[ToolCallCap("**")], **signed)):
        assert [box.execute(TRY % ([1], name)) == "ok\n" for name in "ab"] == [True, False]


def test_each_fault_of_a_token_has_its_message():
    authority = EphemeralAuthority.from_seed(bytes(32))
    token, trusted = authority.create_pca(["aaa"]).to_cbor(), [authority.public_key_hex()]
    assert trusted == [f"ed25519:{EphemeralAuthority.from_seed(bytes(32)).public_key_bytes().hex()}"]
    faults = [
        ("expired", authority.create_pca(expires_in_secs=-1).to_cbor(), trusted),
        ("trusted", token, []),
        ("signature", token.replace(b"aaa", b"bbb"), trusted),
        ("malformed", token + b"\0", trusted),
        ("malformed", b"\x81" * 100_000, trusted),
        *(("malformed", token[:length], trusted) for length in range(1, len(token))),
    ]
    for word, pca, authorities in faults:
        with pytest.raises(amla.RuntimeError, match=word):
            Sandbox(pca=pca, trusted_authorities=authorities)
    with pytest.raises(ValueError, match="32"):
        EphemeralAuthority.from_seed(b"short")


def test_the_runtime_runs_shell_text():
    runtime = Runtime.for_testing(["a"], lambda method, _: method, '[{"name": "a"}]')
    assert runtime.execute("tool a; exit 3") == '"mcp:a"\n'
    assert runtime.last_exit_code == 3 and runtime.last_elapsed_ns > 0 and not runtime.can_call("b")
    assert len(amla.AuditCollector().drain_from_runtime(runtime)) == 3
    with pytest.raises(amla.RuntimeError, match="PCA"):
        Runtime(amla.RuntimeConfig())


def test_large_scripts_arguments_and_outputs():
    box = echoing(*(f"tool{number}" for number in range(50)))
    code = f"const text = '{'x' * 50_000}'; console.log((await tool7({{text}})).text)"
    assert len(box.execute(code)) == 50_001
    assert box.execute("for (let n = 0; n < 20000; n++) console.log(n)").count("\n") == 20_000
    assert box.execute("const f = () => f() + 1; try { f() } catch (e) { return e.name }") == "RangeError\n"
