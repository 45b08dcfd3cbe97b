"""`[mcp.NAME]` servers as tools."""

import base64
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

import pytest
from support import EVERYTHING, MOCK, PAID, PAYMENTS, WARDIAN, Place, eventually, is_running, reference

import wardian

SECRET = "hunter2-Zq8/long+enough"


def js(box: wardian.Sandbox, code: str) -> Any:
    result = box.run(f"return JSON.stringify(await (async () => {{ {code} }})())", lang="js")
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def failure(box: wardian.Sandbox, call: str) -> str:
    return str(js(box, f"return {call}.then(() => 'no failure', (e) => `${{e.name}}: ${{e.message}}`)"))


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_the_reference_server_with_everything(place: Place, node: Path, transport: str) -> None:
    def check(server: str) -> None:
        with wardian.Sandbox(manifest=place.write(server + EVERYTHING)) as box:
            assert box.run("tool everything.get-sum --a 2 --b 3").stdout == '"The sum of 2 and 3 is 5."\n'
            weather = js(box, "return everything.get_structured_content({ location: 'Chicago' })")
            assert weather.keys() == {"temperature", "conditions", "humidity"}
            image = js(box, "return everything.get_tiny_image()")[1]
            assert image["path"].endswith(".png") and image["mimeType"] == "image/png"
            data = box.read_file(image["path"])
            assert data.startswith(b"\x89PNG") and len(data) == image["bytes"]
            assert js(box, "return everything.get_resource_links({ count: 1 })")[1]["type"] == "resource_link"
            listed = js(box, "return everything.list_resources()")
            uri = listed["resources"][0]["uri"]
            read = js(box, f"return everything.read_resource({{ uri: {json.dumps(uri)} }})")
            assert read["uri"] == uri and read["text"] and listed["templates"][0]["uriTemplate"]
            assert "TypeError" in failure(box, "everything.get_sum({ a: 'two', b: 3 })")
            if transport == "stdio":
                assert js(box, "return everything.get_env()").keys() - {"__CF_USER_TEXT_ENCODING"} == {"PATH", "A"}

    if transport == "stdio":
        return check(reference(node, "everything") + "env.A = 1\n")
    with place.process(["node", str(node / "everything-on-loopback.mjs")], stdout=subprocess.PIPE) as server:
        assert server.stdout
        check(f'[mcp.everything]\nurl = "{server.stdout.readline().strip()}"\n')


def test_the_reference_file_server_under_grants_and_audit(place: Place, node: Path) -> None:
    files = place.path / "files"
    files.mkdir()
    (files / "a.txt").write_text("one\n")
    (files / "b.png").write_bytes(b"\x89PNG\0\xff")
    place.write(reference(node, "filesystem", files) + '[[allow]]\ntool = "filesystem/read_*"')
    script = f"""
        tool filesystem.read_text_file --path {files}/a.txt | jq -j .content
        od -An -tx1 "$(tool filesystem.read_media_file --path {files}/b.png | jq -r '._files[0].path')"
        tool filesystem.read_text_file --path {files}/gone; echo $?
        tool filesystem.write_file --path {files}/a.txt --content two; echo $?
    """
    ran = place.wardian("run", "--manifest", "wardian.toml", "--audit", "audit", "-c", script)
    assert ran.stdout == "one\n 89 50 4e 47 00 ff\n1\n126\n", ran.stderr
    assert "ENOENT" in ran.stderr and (files / "a.txt").read_text() == "one\n"
    records = map(json.loads, (place.path / "audit").read_text().splitlines())
    assert [it["verdict"] for it in records if "verdict" in it] == ["allowed"] * 3 + ["denied"]


@pytest.mark.parametrize("flags", ["legacy", "modern", "legacy junk", "modern junk", "legacy touchy"])
def test_tools_are_paged_and_follow_changes(place: Place, flags: str) -> None:
    grants = '[[allow]]\ntool = "mock/echo"\n[[allow]]\ntool = "mock/*"'
    manifest = wardian.Manifest(place.mock(*flags.split(), grants=grants))
    box = wardian.Sandbox(manifest=manifest)
    assert box.run("tools list | grep -c '^mock'").stdout == "12\n"
    script = "tool mock.add_tool --name fresh --without echo >/dev/null; tool mock.fresh --a 1; tool mock.echo"
    result = box.run(script)
    assert (result.stdout, result.status) == ('{\n  "a": 1\n}\n', 127)
    assert js(box, "return mock.fresh({ b: 2 })") == {"b": 2}
    # One of its grants now fits no tool.
    assert js(wardian.Sandbox(manifest=manifest), "return mock.fresh()") == {}


def test_what_a_script_gets(place: Place) -> None:
    def text(it: str) -> dict[str, str]:
        return {"type": "text", "text": it}

    box = wardian.Sandbox(manifest=place.mock(), limits={"tool_result": "100k", "file_bytes": "150k"})
    for result, expected in [
        ({"content": [text("words")], "structuredContent": {"a": 1}}, {"a": 1}),
        ({"content": [text(' {"a": [1.5, null]}\n')]}, {"a": [1.5, None]}),
        ({"content": [text("{not JSON")]}, "{not JSON"),
        ({"content": [text("1"), text("two")]}, [1, "two"]),
        ({"content": []}, None),
    ]:
        assert js(box, f"return mock.reply({json.dumps(result)})") == expected
    assert failure(box, "mock.fail()") == "ToolError: mock.fail: failed: no such order "

    def blob(data: str) -> str:
        resource = {"uri": "x:y", "mimeType": "a/../../b c", "blob": data}
        return f"mock.reply({json.dumps({'content': [{'type': 'resource', 'resource': resource}]})})"

    data = os.urandom(90_000)
    path = js(box, f"return {blob(base64.b64encode(data).decode())}")["path"]
    assert path.startswith("/tmp/results/") and path.endswith(".bin")
    assert wardian.Sandbox.restore(box.snapshot()).read_file(path) == data
    assert "No space left" in failure(box, blob("AAAA" * 30_000))
    assert "tool_result limit" in failure(box, blob("AAAA" * 40_000))
    assert "not base64" in failure(box, blob("!"))
    assert box.run("ls /tmp/results | wc -l").stdout == "1\n"


def test_a_tool_that_cannot_be_used_costs_no_other(place: Place) -> None:
    box = wardian.Sandbox(manifest=place.mock("odd"))
    assert js(box, "return [await mock.a_b(), await mock.unchecked({ a: 1 })]") == [{}, {"a": 1}]
    log = place.wardian("mcp", "--manifest", "wardian.toml").stderr
    assert "has a `*`" in log and "would both be `mock_a_b`" in log and "invalid input schema" in log


def test_calls_overlap(place: Place) -> None:
    box = wardian.Sandbox(manifest=place.mock())
    assert js(box, "return (await Promise.all([1, 2, 3, 4, 5].map((n) => mock.barrier({ n })))).length") == 5


def test_a_call_is_cancelled_with_its_run_and_a_sound_server_is_kept(place: Place) -> None:
    box, cancel = wardian.Sandbox(manifest=place.mock()), wardian.Cancel()
    pid = js(box, "return mock.pid()")
    threading.Thread(target=lambda: (eventually(lambda: "stall {}" in place.events()), cancel.cancel())).start()
    result = box.run("tool mock.stall", cancel=cancel)
    assert result.status == 130 and "outcome unknown: mock.stall" in result.stderr
    eventually(lambda: "cancelled" in place.events())
    assert js(box, "return mock.pid()") == pid


@pytest.mark.parametrize(
    ("era", "tool", "said"),
    [
        ("legacy", "crash", "ended with exit status: 3\n    out of luck"),
        ("modern", "crash", "ended with exit status: 3"),
        ("legacy", "freeze", "gave no answer within 2s"),
    ],
)
def test_a_server_that_dies_or_hangs_is_restarted_and_the_call_is_not_repeated(
    place: Place, era: str, tool: str, said: str
) -> None:
    box = wardian.Sandbox(manifest=place.mock(era, keys='timeout = "2s"' if tool == "freeze" else ""))
    pid = js(box, "return mock.pid()")
    assert said in failure(box, f"mock.{tool}()")
    pids = js(box, "return Promise.all([mock.pid(), mock.pid()])")
    assert pids[0] == pids[1] != pid
    assert place.events().count(f"{tool} {{}}") == 1
    eventually(lambda: not is_running(pid))


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('command = ["./missing"]', "could not be started: `./missing`: No such file"),
        ('command = ["sh", "-c", "echo no licence >&2; exit 2"]', "exit status: 2"),
        (f'command = {json.dumps([*MOCK, "mute"])}\nstart_timeout = "100ms"', "start_timeout of 100ms"),
    ],
)
def test_a_server_that_cannot_start_costs_no_other(place: Place, table: str, said: str) -> None:
    grants = '[[allow]]\ntool = "mock/echo"\n[[allow]]\ntool = "dead/get_*"\nexcept = ["dead/get_keys"]'
    with pytest.warns(RuntimeWarning, match="without the MCP server `dead`"):
        box = wardian.Sandbox(manifest=place.mock(keys=f"[mcp.dead]\n{table}", grants=grants))
    assert js(box, "return mock.echo({ a: 1 })") == {"a": 1}
    assert said in box.run("tool dead.get_it").stderr and said in box.system_prompt()
    ran = place.wardian("run", "--manifest", "wardian.toml", "-c", "tool mock.echo")
    assert (ran.returncode, ran.stdout) == (0, "{}\n") and said in ran.stderr


def test_a_misspelt_grant_is_an_error_even_beside_a_dead_server(place: Place) -> None:
    place.mock(keys='[mcp.dead]\ncommand = ["./missing"]', grants='[[allow]]\ntool = "mock/ecko"')
    ran = place.wardian("run", "--manifest", "wardian.toml", "-c", ":")
    assert ran.returncode == 125 and "did you mean `mock/echo`?" in ran.stderr


def test_names_and_schemas_as_servers_write_them(place: Place) -> None:
    box = wardian.Sandbox(manifest=place.mock("loose", grants='[[allow]]\ntool = "mock/*"\nexcept = ["mock/*delete"]'))
    arguments = {"url": "https://example.com/München", "note": None}
    assert js(box, f"return mock.users.list({json.dumps(arguments)})") == arguments
    assert js(box, "return mock.bare({ a: 1 })") == {"a": 1}
    assert "denied" in failure(box, "mock.users.delete()")
    assert "TypeError" in failure(box, "mock.users.list({ limit: 51 })")
    assert "Has no schema" in box.run("tools info mock.bare").stdout

    info = box.run("tools info mock.users.list").stdout
    assert '/** @format "uri" */ url?: string; note?: "a" | null;' in info
    assert "/** How many @default 10 @maximum 50 */ limit?: number" in info
    assert "point?: [number, string]; both?: (number | string) & string" in info
    for text in (info, box.system_prompt()):
        assert "> List before you delete.\n> Amounts are in cents.\n" in text


def test_secrets_reach_the_server_and_nothing_else(place: Place) -> None:
    place.mock(keys='env = { SECRET = { env = "GIVEN" }, PLAIN = "p" }\ninherit = ["PASSED", "UNSET"]')
    place.env |= {"GIVEN": SECRET, "PASSED": "on", "OTHER": "hidden"}
    script = """
        tool mock.environment | jq -c 'del(.LC_CTYPE, .__CF_USER_TEXT_ENCODING) | [keys, .PASSED, (.SECRET | length)]'
        tool mock.secret; cat /tmp/results/*; tool mock.fail; tool mock.crash
    """
    request = {"name": "run", "arguments": {"code": script}}
    ran = place.wardian("run", "--manifest", "wardian.toml", "--audit", "audit", "--record", "journal", "-c", script)
    assert ran.stdout.startswith(f'[["PASSED","PATH","PLAIN","SECRET"],"on",{len(SECRET)}]\n')
    stars = "*" * len(SECRET)
    assert f"<{stars}>" in ran.stdout and ran.stdout.endswith(stars) and ran.stderr.count(stars) == 2

    meta = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {**request, "_meta": meta}}
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with place.process(place.command(), **pipes) as server:
        assert server.stdin and server.stdout and server.stderr
        print(json.dumps(message), file=server.stdin, flush=True)
        served = server.stdout.readline()
        assert server.stderr.readline() == f"wardian: mock: out of luck with {stars}\n"

    files = [(place.path / name).read_text(errors="replace") for name in ("audit", "journal")]
    for text in [ran.stdout, ran.stderr, served, place.wardian("explain", "wardian.toml").stdout, *files]:
        assert "mock" in text or stars in text
        assert SECRET not in text and base64.b64encode(SECRET.encode()).decode()[:20] not in text


def test_a_call_waits_for_approval_across_processes(place: Place) -> None:
    place.mock(grants=PAYMENTS)
    options = ["--manifest", "wardian.toml"]
    assert place.wardian("run", *options, "--session", "s", "-c", "tool mock.pay --amount 20").returncode == 75
    assert place.events() == []
    assert place.wardian("session", "approve", "s", *options).stdout == PAID


def test_servers_end_with_the_last_sandbox(place: Place) -> None:
    with wardian.Sandbox(manifest=place.mock()) as box:
        pid, fork = js(box, "return mock.pid()"), box.fork()
    assert js(fork, "return mock.pid()") == pid
    fork.close()
    eventually(lambda: not is_running(pid))


def test_a_server_has_time_to_end_by_itself(place: Place) -> None:
    assert place.wardian("run", "--manifest", place.mock("tidy"), "-c", "true").returncode == 0
    assert place.events() == ["tidied up"]


def test_even_a_stubborn_server_and_its_children_end_when_we_are_killed(place: Place) -> None:
    command = [*WARDIAN, "run", "--manifest", str(place.mock("stubborn")), "-c", "tool mock.pid; sleep 100"]
    with place.process(command, stdout=subprocess.PIPE, stdin=subprocess.DEVNULL) as process:
        assert process.stdout
        pids = [process.stdout.readline().strip(), place.events()[0].removeprefix("child ")]
        assert all(map(is_running, pids))
    eventually(lambda: not any(map(is_running, pids)))


def test_a_forked_process_is_told_and_leaves_the_servers_alone(place: Place) -> None:
    program = """if True:
        import os, wardian
        box = wardian.Sandbox(manifest="wardian.toml")
        before = box.run("tool mock.pid").stdout
        if os.fork() == 0:
            print(box.run("tool mock.pid").stderr, flush=True)
            box.close()
            os._exit(0)
        os.wait()
        print(box.run("tool mock.pid").stdout == before)
    """
    place.mock()
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=place.path, env=place.env, text=True)
    assert "forked from" in printed and printed.endswith("True\n")


def test_a_server_over_http_gets_its_headers_and_is_reconnected(place: Place, monkeypatch: pytest.MonkeyPatch) -> None:
    place.env["WARDIAN_MCP_TOKEN"] = SECRET
    manifest = place.path / "client.toml"
    with place.listen() as endpoint:
        header = 'headers.Authorization = { env = "GIVEN", prefix = "Bearer " }'
        manifest.write_text(f'[mcp.inner]\nurl = "{endpoint.url}"\n{header}\n{EVERYTHING}')
        monkeypatch.setenv("GIVEN", "a-wrong-token")
        with pytest.warns(RuntimeWarning, match="other credentials"):
            wardian.Sandbox(manifest=manifest)
        monkeypatch.setenv("GIVEN", SECRET)
        box = wardian.Sandbox(manifest=manifest)
        assert js(box, "return inner.run({ code: 'echo 42' })")[0] == 42
    assert "Connection refused" in failure(box, "inner.run({ code: ':' })")
    with place.listen(port=endpoint.url.split(":")[2].removesuffix("/mcp")):
        assert js(box, "return inner.run({ code: 'echo 43' })")[0] == 43
