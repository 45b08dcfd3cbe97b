"""`wardian mcp login`, against a server on loopback that is its own authorisation server."""

import base64
import hashlib
import http.client
import json
import secrets
import subprocess
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from support import EVERYTHING, WARDIAN, Place


class Remote(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.access = self.refresh = self.challenge = ""
        self.grants: list[str] = []


class Handler(BaseHTTPRequestHandler):
    server: Remote

    def log_message(self, *_: Any) -> None:
        pass

    def reply(self, status: int, body: Any = None, **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content_Type": "application/json", **headers}.items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(b"" if body is None else json.dumps(body).encode())

    def do_GET(self) -> None:
        origin, url = self.server.origin, urlsplit(self.path)
        if url.path.startswith("/.well-known/oauth-protected-resource"):
            return self.reply(200, {"resource": f"{origin}/mcp", "authorization_servers": [origin]})
        if url.path == "/.well-known/oauth-authorization-server":
            endpoints = {f"{name}_endpoint": f"{origin}/{name}" for name in ("authorization", "token", "registration")}
            supported = {"response_types_supported": ["code"], "code_challenge_methods_supported": ["S256"]}
            return self.reply(200, {"issuer": origin, **endpoints, **supported})
        if url.path == "/authorization":
            query = dict(parse_qsl(url.query))
            self.server.challenge = query["code_challenge"]
            back = urlencode({"code": "granted", "state": query["state"]})
            return self.reply(302, Location=f"{query['redirect_uri']}?{back}")
        return self.reply(405)

    def do_POST(self) -> None:
        body, remote = self.rfile.read(int(self.headers["Content-Length"])).decode(), self.server
        if self.path == "/registration":
            return self.reply(201, {**json.loads(body), "client_id": "registered"})
        if self.path == "/token":
            return self.token(dict(parse_qsl(body)))
        if self.path != "/mcp":
            return self.reply(405)
        if self.headers["Authorization"] != f"Bearer {remote.access}":
            metadata = f"{remote.origin}/.well-known/oauth-protected-resource"
            return self.reply(401, WWW_Authenticate=f'Bearer resource_metadata="{metadata}"')
        message = json.loads(body)
        if "id" not in message:
            return self.reply(202)
        info = {"name": "remote", "version": "1"}
        result = {
            "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info},
            "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
            "tools/call": {"content": [{"type": "text", "text": f"you sent {remote.access}"}]},
        }.get(message["method"])
        answer = {"result": result} if result else {"error": {"code": -32601, "message": "Method not found"}}
        return self.reply(200, {"jsonrpc": "2.0", "id": message["id"], **answer})

    def token(self, form: dict[str, str]) -> None:
        remote, digest = self.server, hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        has_proof = base64.urlsafe_b64encode(digest).decode().rstrip("=") == remote.challenge
        if not (has_proof or form.get("refresh_token") == remote.refresh) or form["resource"] != f"{remote.origin}/mcp":
            return self.reply(400, {"error": "invalid_grant"})
        remote.grants.append(form["grant_type"])
        remote.access, remote.refresh = secrets.token_hex(8), secrets.token_hex(8)
        tokens = {"access_token": remote.access, "refresh_token": remote.refresh}
        return self.reply(200, {**tokens, "token_type": "Bearer", "expires_in": 3600})


@pytest.fixture
def remote(place: Place) -> Iterator[Remote]:
    with Remote() as server:
        threading.Thread(target=server.serve_forever).start()
        place.write(f'[mcp.crm]\nurl = "{server.origin}/mcp"\n{EVERYTHING}')
        yield server
        server.shutdown()


def get(url: str) -> http.client.HTTPResponse:
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc)
    connection.request("GET", f"{parts.path}?{parts.query}", headers={"Connection": "close"})
    return connection.getresponse()


def log_in(place: Place) -> None:
    with place.process([*WARDIAN, "mcp", "login", "crm"], cwd=place.path, stderr=subprocess.PIPE) as login:
        assert login.stderr
        with get(login.stderr.readline().split()[-1]) as page:
            callback = page.getheader("Location") or ""
        with pytest.raises(http.client.RemoteDisconnected):
            get(callback + "forged")
        with get(callback) as page:
            assert b"logged in" in page.read()
        assert login.wait() == 0


def test_tokens_are_used_renewed_and_kept_from_scripts(place: Place, remote: Remote) -> None:
    def run(script: str = "tool crm.whoami", *options: str) -> Any:
        return place.wardian("run", "--manifest", "wardian.toml", *options, "-c", script)

    masked = '"you sent ****************"\n'
    assert "wardian mcp login crm" in run().stderr
    log_in(place)
    assert run().stdout == masked and remote.grants == ["authorization_code"]
    [file] = (place.path / "data/wardian/logins").glob("*.json")
    assert file.stat().st_mode & 0o777 == 0o600 and remote.refresh in file.read_text()
    (place.path / "data/wardian/other").write_text("shown\n")
    assert run("find /data -type f -exec cat {} +", "--mount", "data:/data:ro").stdout == "shown\n"

    file.write_text(json.dumps({**json.loads(file.read_text()), "token_received_at": 1}))
    assert run().stdout == masked and remote.grants[1:] == ["refresh_token"]
    remote.access = "revoked"
    assert run().stdout == masked and remote.grants[1:] == ["refresh_token"] * 2
    remote.access = remote.refresh = "revoked"
    assert "wardian mcp login crm" in run().stderr

    log_in(place)
    assert run().stdout == masked
    assert place.wardian("mcp", "logout", "crm").returncode == 0 and not file.exists()


def test_what_takes_no_login_says_so(place: Place, remote: Remote) -> None:
    assert "there is no [mcp.other]" in place.wardian("mcp", "login", "other").stderr
    place.write(f'[mcp.old]\nurl = "{remote.origin}/sse"')
    assert "HTTP+SSE" in place.wardian("run", "--manifest", "wardian.toml", "-c", ":").stderr
    place.mock()
    assert "only a server with a `url`" in place.wardian("mcp", "login", "mock").stderr
