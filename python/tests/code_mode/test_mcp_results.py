"""What a server sends reaches the script unchanged, and what became of a call is told truly."""

import json
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support import EVERYTHING, Place

import wardian

LONG = "123456789012345678901234"


class Handler(BaseHTTPRequestHandler):
    """Like the mock's `raw`, over HTTP. The path says whether to answer with JSON or with events."""

    def do_POST(self) -> None:
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        arguments = message.get("params", {}).get("arguments", {})
        results = {
            "initialize": {
                "protocolVersion": "2025-06-18",
                "capabilities": {},
                "serverInfo": {"name": "", "version": ""},
            },
            "tools/list": {
                "tools": [{"name": "reply", "description": "Cut \ud83d", "inputSchema": {"type": "object"}}]
            },
        }
        if "id" not in message or "status" in arguments:
            return self.answer(arguments.get("status", 202), "text/plain", "")
        rest = arguments.get("raw", '"error": {"code": -32601, "message": "no"}')
        if message["method"] in results:
            rest = f'"result": {json.dumps(results[message["method"]])}'
        body = f'{{"jsonrpc": "2.0", "id": {json.dumps(message["id"])}, {rest}}}'
        if self.path == "/events":
            return self.answer(200, "text/event-stream", f"data: {body}\n\n")
        return self.answer(200, "application/json", body)

    def answer(self, status: int, kind: str, body: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass


@pytest.fixture
def server() -> Iterator[ThreadingHTTPServer]:
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def over_http(place: Place, server: ThreadingHTTPServer, path: str) -> wardian.Sandbox:
    url = f"http://127.0.0.1:{server.server_port}/{path}"
    return wardian.Sandbox(manifest=place.write(f'[mcp.mock]\nurl = "{url}"\n{EVERYTHING}'))


@pytest.fixture(params=["stdio", "json", "events"])
def box(request: pytest.FixtureRequest, place: Place, server: ThreadingHTTPServer) -> wardian.Sandbox:
    if request.param == "stdio":
        return wardian.Sandbox(manifest=place.mock())
    return over_http(place, server, request.param)


def reply(box: wardian.Sandbox, raw: str) -> wardian.Result:
    return box.run('set -o pipefail; tool mock.reply --json "$1" | tr -d " \\n"', args=[json.dumps({"raw": raw})])


def text(value: str) -> str:
    return f'"content": {json.dumps([{"type": "text", "text": value}])}'


def test_a_result_arrives_as_it_was_sent(box: wardian.Sandbox) -> None:
    link = '{"type":"resource_link","uri":"x:y","name":"n"}'
    for result, expected in [
        (text("1.10"), '"1.10"'),
        (text("1234e56"), '"1234e56"'),
        (text(LONG), f'"{LONG}"'),
        (text("-19.99"), "-19.99"),
        (text(f'{{"id": {LONG}, "v": 1.10}}'), f'{{"id":{LONG},"v":1.10}}'),
        (f'"structuredContent": {{"id": {LONG}, "v": [1.10, 1e999]}}', f'{{"id":{LONG},"v":[1.10,1e999]}}'),
        (f'"structuredContent": "1.10", {text("other")}', '"1.10"'),
        (f'"structuredContent": null, {text("kept")}', '"kept"'),
        (f'"structuredContent": {{"a": 1}}, "content": [{link}]', f'{{"a":1,"_files":[{link}]}}'),
        (f'"structuredContent": {{"_files": 1}}, "content": [{link}]', f'[{{"_files":1}},{link}]'),
        ('"structuredContent": {"a": NaN, "b": -Infinity}', '{"a":"NaN","b":"-Infinity"}'),
        (text("\U0001f600\\ud83d\ud83d"), '"\U0001f600\\\\ud83d\ufffd"'),
    ]:
        ran = reply(box, f'"result": {{{result}}}')
        assert ran.stdout == expected, ran.stderr


def test_only_an_error_from_the_server_is_a_failure(box: wardian.Sandbox) -> None:
    for raw, outcome in [
        (f'"result": {{"isError": true, {text("no")}}}', "failed"),
        ('"error": {"code": -32602, "message": "no"}', "failed"),
        ('"error": {"code": -32001, "message": "Request timed out"}', "outcome unknown"),
        ('"error": "oops"', "outcome unknown"),
        ('"result": {"content": [oops]}', "outcome unknown"),
        ('"result": {"content": [{"type": "image", "mimeType": "image/png", "data": "!"}]}', "done"),
    ]:
        ran = reply(box, raw)
        assert (ran.status, ran.effects[0].outcome) == (1, outcome), ran.stderr


@pytest.mark.parametrize("tool", ["stall", "crash"])
def test_a_call_with_no_answer_has_an_unknown_outcome(place: Place, tool: str) -> None:
    lines: list[str] = []
    box = wardian.Sandbox(manifest=place.mock(keys='timeout = "1s"'), audit=wardian.Audit(lines.append))
    ran = box.run(f"tool mock.{tool}")
    assert ran.effects[0].outcome == "outcome unknown" and f"mock.{tool}: outcome unknown" in ran.stderr
    assert [it["outcome"] for it in map(json.loads, lines) if "outcome" in it] == ["outcome unknown"]


@pytest.mark.parametrize(("status", "outcome"), [(429, "failed"), (401, "failed"), (504, "outcome unknown")])
def test_a_refusal_over_http_is_a_failure_and_a_gateway_timeout_is_not(
    place: Place, server: ThreadingHTTPServer, status: int, outcome: str
) -> None:
    assert over_http(place, server, "json").run(f"tool mock.reply --status {status}").effects[0].outcome == outcome
