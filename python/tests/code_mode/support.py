"""What the MCP tests share."""

import contextlib
import json
import os
import re
import subprocess
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

import wardian

T = TypeVar("T")
HERE = Path(__file__).parent
ROOT = HERE.parents[2]
WARDIAN = [sys.executable, "-m", "wardian"]
MOCK = [sys.executable, "-S", str(HERE / "mock_server.py")]
MODERN = "2026-07-28"
ERAS = ["legacy", MODERN]
EVERYTHING = '[[allow]]\ntool = "**"\n'
PAID = '{\n  "amount": 20\n}\n'
#: Payments over 10 need approval.
PAYMENTS = """
[[allow]]
tool = "mock/pay"
where = { amount = "<=10" }
max_calls = 2

[[allow]]
tool = "mock/pay"
where = { amount = ">10" }
ask = true
"""


def eventually(probe: Callable[[], T]) -> T:
    """Waits for a true value. The deadline is only there to end a test that has failed."""
    deadline = time.monotonic() + 60
    while not (value := probe()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


def reference(node: Path, name: str, *arguments: Any) -> str:
    program = node / f"node_modules/@modelcontextprotocol/server-{name}/dist/index.js"
    return f"[mcp.{name}]\ncommand = {json.dumps(['node', str(program), *map(str, arguments)])}\n"


def is_running(pid: int | str) -> bool:
    """An orphan may stay a zombie, where nothing reaps it."""
    if Path("/proc/self").exists():
        with contextlib.suppress(OSError):
            return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
        return False
    return subprocess.run(["ps", "-p", str(pid)], capture_output=True).returncode == 0


@dataclass
class Endpoint:
    url: str
    token: str


class Place:
    """A directory with a manifest, and a store of its own."""

    def __init__(self, path: Path) -> None:
        self.path, self.manifest = path, path / "wardian.toml"
        package = str(Path(wardian.__file__).parents[1])
        self.env = {**os.environ, "PYTHONPATH": package, "XDG_DATA_HOME": str(path / "data")}
        self.write("")

    def write(self, manifest: str) -> Path:
        self.manifest.write_text(manifest)
        return self.manifest

    def mock(self, *flags: str, keys: str = "", grants: str = EVERYTHING) -> Path:
        return self.write(f"[mcp.mock]\ncommand = {json.dumps([*MOCK, *flags])}\n{keys}\n{grants}")

    def events(self) -> list[str]:
        """What the mock server has been asked."""
        return (self.path / "events").read_text().splitlines() if (self.path / "events").exists() else []

    def wardian(self, *arguments: Any, stdin: str = "") -> subprocess.CompletedProcess[str]:
        command = [*WARDIAN, *map(str, arguments)]
        return subprocess.run(command, input=stdin, env=self.env, cwd=self.path, capture_output=True, text=True)

    def command(self, *options: str) -> list[str]:
        return [*WARDIAN, "mcp", "--manifest", str(self.manifest), *options]

    @contextlib.contextmanager
    def process(self, command: list[str], **streams: Any) -> Iterator["subprocess.Popen[str]"]:
        with subprocess.Popen(command, env=self.env, text=True, errors="surrogateescape", **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    @contextlib.contextmanager
    def listen(self, *options: str, port: str = "0") -> Iterator[Endpoint]:
        with self.process(self.command("--http", port, *options), stderr=subprocess.PIPE) as server:
            assert server.stderr
            url = re.fullmatch(r"wardian: serving MCP at (http://127\.0\.0\.1:\d+/mcp)\n", server.stderr.readline())
            assert url
            yield Endpoint(url[1], self.env.get("WARDIAN_MCP_TOKEN") or server.stderr.readline().split()[-1][:-1])

    @contextlib.asynccontextmanager
    async def connect(self, transport: str, era: str, *options: str, **client: Any) -> AsyncIterator["Model"]:
        if transport == "http":
            with self.listen(*options) as endpoint:
                async with connect(endpoint, era, **client) as model:
                    yield model
        else:
            program, *arguments = self.command(*options)
            async with _model(StdioServerParameters(command=program, args=arguments, env=self.env), era, client) as it:
                yield it


class Model:
    """Uses the tools as a model would, passing back any handle that it is given."""

    def __init__(self, client: Client) -> None:
        self.client, self.handle, self.is_error = client, dict[str, str](), False

    async def call(self, tool: str, progress: Any = None, **arguments: Any) -> str:
        handle = {} if tool in ("search_tools", "describe_tool") else self.handle
        return self.read(await self.client.call_tool(tool, {**handle, **arguments}, progress_callback=progress))

    async def run(self, code: str, **arguments: Any) -> str:
        return await self.call("run", code=code, **arguments)

    def read(self, result: Any) -> str:
        texts = [block.text if block.type == "text" else f"<{block.mime_type}>" for block in result.content]
        if handle := re.fullmatch(r"\[sandbox: ([0-9a-f]{32})\]", texts[-1]):
            self.handle, texts = {"sandbox": handle[1]}, texts[:-1]
        self.is_error = result.is_error
        return "".join(texts)


@contextlib.asynccontextmanager
async def _model(server: Any, era: str, options: dict[str, Any]) -> AsyncIterator[Model]:
    async with Client(server, mode="legacy" if era == "legacy" else "auto", **options) as client:
        assert client.protocol_version == ("2025-11-25" if era == "legacy" else era)
        yield Model(client)


@contextlib.asynccontextmanager
async def connect(endpoint: Endpoint, era: str, **options: Any) -> AsyncIterator[Model]:
    headers = {"Authorization": f"Bearer {endpoint.token}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False, verify=False) as http,
        _model(streamable_http_client(endpoint.url, http_client=http), era, options) as model,
    ):
        yield model
