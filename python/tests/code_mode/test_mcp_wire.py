"""`wardian mcp`, given what no SDK would send."""

import http.client
import json
import socket
import subprocess
import time
from typing import Any
from urllib.parse import urlsplit

import pytest
from support import MODERN, Endpoint, Place, eventually

META = {"io.modelcontextprotocol/protocolVersion": MODERN, "io.modelcontextprotocol/clientCapabilities": {}}
HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


def request(method: str, params: Any) -> str:
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params})


#: Each with the JSON-RPC error that it must get, and the id that that must have.
MALFORMED = [
    ("not JSON", -32700, None),
    ('{"jsonrpc": "2.0", "id": 7, "method": "ping"', -32700, None),
    ('"\udcff"', -32700, None),
    ("[" * 1500, -32700, None),
    ("[]", -32600, None),
    ("5", -32600, None),
    ('{"id": 7, "method": "ping"}', -32600, 7),
    ('{"jsonrpc": "1.0", "method": "ping", "id": "a"}', -32600, "a"),
    ('{"jsonrpc": "2.0", "id": 7}', -32600, 7),
    ('{"jsonrpc": "2.0", "id": 7, "method": 5}', -32600, 7),
    ('{"jsonrpc": "2.0", "id": {}, "method": "ping"}', -32600, None),
]


def test_malformed_messages_on_stdio_get_errors_and_the_server_lives_on(place: Place) -> None:
    with place.process(place.command("--max-message", "2k"), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def exchange(line: str) -> Any:
            assert server.stdin and server.stdout
            print(line, file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        def check(cases: list[Any]) -> None:
            for line, code, id in cases:
                response = exchange(line)
                assert (response["error"]["code"], response.get("id")) == (code, id), line

        too_large = (request("tools/call", {"name": "run", "arguments": {"code": "x" * 200_000}}), -32600, 7)
        check([*MALFORMED, too_large, (request("initialize", {}), -32602, 7)])
        unasked = '{"jsonrpc": "2.0", "id": 1, "result": {}}'
        assert exchange(f"{unasked}\n\n\ufeff{request('initialize', HELLO)}\r")["result"]["serverInfo"]
        check([*MALFORMED, too_large, (request("no/such", {}), -32601, 7), (request("tools/call", {}), -32602, 7)])
        ran = exchange(request("tools/call", {"name": "run", "arguments": {"code": "echo alive"}}))
        assert ran["result"]["content"] == [{"type": "text", "text": "alive\n"}]
        assert server.stdin
        server.stdin.close()
        assert server.wait() == 0


def post(endpoint: Endpoint, body: str, **extra: str) -> tuple[http.client.HTTPResponse, str]:
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers |= {"Authorization": f"Bearer {endpoint.token}"} | {k.replace("_", "-"): v for k, v in extra.items()}
    connection = http.client.HTTPConnection(urlsplit(endpoint.url).netloc)
    connection.request("POST", "/mcp", body.encode(errors="surrogateescape"), {k: v for k, v in headers.items() if v})
    response = connection.getresponse()
    text = response.read().decode()
    connection.close()
    return response, text


def run(endpoint: Endpoint, code: str = "echo alive", sandbox: str | None = None, **headers: str) -> tuple[int, str]:
    body = request("tools/call", {"name": "run", "arguments": {"code": code, "sandbox": sandbox}, "_meta": META})
    headers |= {"MCP_Protocol_Version": MODERN, "Mcp_Method": "tools/call", "Mcp_Name": "run"}
    response, text = post(endpoint, body, **headers)
    return response.status, text


def test_malformed_messages_over_http_get_errors_and_the_server_lives_on(place: Place) -> None:
    with place.listen("--max-message", "2k") as endpoint:
        for body, code, id in MALFORMED:
            response, text = post(endpoint, body)
            assert (response.status, json.loads(text)["error"]["code"], json.loads(text).get("id")) == (400, code, id)
        assert run(endpoint, "x" * 3000)[0] == 413
        with socket.create_connection(("127.0.0.1", urlsplit(endpoint.url).port)) as raw:
            raw.sendall(b"not HTTP\r\n\r\n")
            assert b" 400 " in raw.recv(100)
        assert "alive" in run(endpoint)[1]


def test_http_needs_the_token_and_a_known_origin(place: Place) -> None:
    with place.listen("--allow-origin", "https://app.example") as endpoint:
        token, own = endpoint.token, endpoint.url.removesuffix("/mcp")
        assert len(token) == 32
        for wrong in ("", "Bearer", f"Bearer {token[:-1]}", f"Bearer {token}0", f"Basic {token}", token):
            assert run(endpoint, Authorization=wrong)[0] == 401
        for origin in ("null", "https://other.example", "https://app.example:8443", "http://localhost:1", own + ".x"):
            assert run(endpoint, Origin=origin)[0] == 403
        assert run(endpoint, Host="other.example")[0] == 403
        for origin in (own, "https://app.example"):
            assert run(endpoint, Origin=origin, Authorization=f"bearer {token}")[0] == 200
    place.env["WARDIAN_MCP_TOKEN"] = ""
    assert "at least 16" in place.wardian("mcp", "--http", "0").stderr


def test_sandboxes_are_capped(place: Place) -> None:
    with place.listen("--max-sandboxes", "2") as endpoint:
        assert post(endpoint, request("initialize", HELLO))[0].getheader("Mcp-Session-Id")
        assert "alive" in run(endpoint)[1]
        assert "limit of 2 sandboxes" in run(endpoint)[1]
        assert "limit of 2 sandboxes" in post(endpoint, request("initialize", HELLO))[1]


def test_idle_sandboxes_are_reclaimed_and_busy_ones_are_not(place: Place) -> None:
    with place.listen("--max-sandboxes", "1", "--idle", "500ms") as endpoint:
        session = post(endpoint, request("initialize", HELLO))[0].getheader("Mcp-Session-Id", "")
        text = eventually(lambda: "limit" not in (text := run(endpoint, "sleep 1; echo slept")[1]) and text)
        assert "slept" in text
        assert post(endpoint, request("ping", {}), Mcp_Session_Id=session)[0].status == 404
        handle = text.split("[sandbox: ")[1][:32]
        time.sleep(0.5)
        eventually(lambda: "alive" in run(endpoint)[1])
        assert "no sandbox has this handle" in run(endpoint, sandbox=handle)[1]


def numbered(id: int, code: str) -> Any:
    return {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": {"name": "run", "arguments": {"code": code}}}


INITIALIZED = {"jsonrpc": "2.0", "method": "notifications/initialized"}
BATCH = [numbered(1, "echo one"), INITIALIZED, {"jsonrpc": "2.0", "id": 2, "method": "ping"}]


@pytest.mark.parametrize("revision", ["2025-03-26", "2025-06-18"])
def test_batches_and_repeated_ids_on_stdio(place: Place, revision: str) -> None:
    with place.process(place.command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server:

        def exchange(*messages: Any) -> Any:
            assert server.stdin and server.stdout
            print(*map(json.dumps, messages), sep="\n", file=server.stdin, flush=True)
            return json.loads(server.stdout.readline())

        exchange(json.loads(request("initialize", {**HELLO, "protocolVersion": revision})), INITIALIZED)
        answer = exchange([*BATCH, 5])
        if revision == "2025-03-26":
            by_id = {one.get("id"): one for one in answer}
            assert "one" in json.dumps(by_id[1]["result"]) and by_id[2]["result"] == {}
            assert by_id[None]["error"]["code"] == -32600 and len(answer) == 3
        else:
            assert answer["error"]["code"] == -32600

        refusal = exchange(numbered(3, "sleep 1; echo first"), numbered(3, "echo second"))
        assert (refusal["id"], refusal["error"]["code"]) == (3, -32600)
        assert server.stdout and "first" in server.stdout.readline()
        assert "third" in json.dumps(exchange(numbered(3, "echo third")))


def test_a_batch_over_http(place: Place) -> None:
    with place.listen() as endpoint:
        hello = post(endpoint, request("initialize", {**HELLO, "protocolVersion": "2025-03-26"}))[0]
        session = hello.getheader("Mcp-Session-Id") or ""
        assert post(endpoint, json.dumps([INITIALIZED]), Mcp_Session_Id=session)[0].status == 202
        text = post(endpoint, json.dumps(BATCH), Mcp_Session_Id=session)[1]
        answers = [json.loads(line[5:]) for line in text.splitlines() if line.startswith("data: {")]
        by_id = {answer["id"]: answer["result"] for answer in answers}
        assert "one" in json.dumps(by_id[1]) and by_id[2] == {}
        assert post(endpoint, json.dumps(BATCH), Mcp_Session_Id="unknown")[0].status == 404
