"""Runs shell text in a Wardian sandbox, under Amla's capabilities."""

from __future__ import annotations

import enum
import functools
import hashlib
import inspect
import itertools
import json
import os
import re
import sys
import weakref
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ... import Result, Sandbox, Tool, ToolError
from ..._engine import shared_engine
from .._errors import RuntimeError as RuntimeError
from .._gate import Gate
from ..audit import AuditCollector, AuditEntry
from ..auth import EphemeralAuthority, verify
from ..capabilities import ToolCallCap
from ..schema import standard_schema
from ..tools.definition import ToolDefinition

SyncToolHandler = Callable[[str, dict[str, Any]], Any]
AsyncToolHandler = Callable[[str, dict[str, Any]], Awaitable[Any]]
ToolHandler = SyncToolHandler | AsyncToolHandler
OnOutput = Callable[[str], object]

_PREVIEW = 200
_MAX_UNDRAINED = 1000
_runtime_ids = itertools.count(1)
# The number of the run in progress, and whether it can await a handler.
_command: ContextVar[tuple[int, bool]] = ContextVar("amla_command")


class RuntimeStatus(enum.Enum):
    RUNNING = "running"
    ALL_BLOCKED = "all_blocked"
    ALL_DONE = "all_done"
    ERROR = "error"
    PANIC = "panic"


@dataclass
class RuntimeConfig:
    """`wasm_path`, `max_steps` and the two buffer sizes have no counterpart in Wardian, and no effect."""

    wasm_path: Path | None = None
    pca_bytes: bytes = b""
    trusted_authorities: list[str] = field(default_factory=list)
    capabilities: list[ToolCallCap] = field(default_factory=list)
    tool_handler: ToolHandler | None = None
    tools_json: str = "[]"
    max_steps: int = 10000
    output_buffer_size: int = 8192
    tool_result_chunk_size: int = 2048
    max_tool_result_size: int = 10 << 20


@functools.cache
def _prelude() -> str:
    return (Path(__file__).parents[1] / "prelude.js").read_text(encoding="utf-8")


class Runtime:
    """Runs shell text. Its handler sees methods with their `mcp:` prefix."""

    def __init__(self, config: RuntimeConfig) -> None:
        if not config.pca_bytes:
            raise RuntimeError("A PCA is required: give pca_bytes, or use Runtime.for_testing()")
        if not config.trusted_authorities:
            raise RuntimeError("No trusted authorities are configured: give trusted_authorities")
        token = verify(config.pca_bytes, config.trusted_authorities)
        self._start(config, Gate(config.capabilities or [ToolCallCap(it) for it in token.patterns], token))

    def _start(self, config: RuntimeConfig, gate: Gate) -> Runtime:
        self._config, self._gate, self._id = config, gate, next(_runtime_ids)
        self._handles = itertools.count(1)
        self._collector: AuditCollector | None = None
        self._undrained: deque[AuditEntry] = deque(maxlen=_MAX_UNDRAINED)
        self._last: Result | None = None
        tools = [ToolDefinition.from_dict(tool) for tool in json.loads(config.tools_json)]
        self._aliases = _aliases([tool.name for tool in tools])
        # Every call reaches `_serve`, which asks the gate, so that a refusal has Amla's wording.
        self._box = Sandbox(
            tools=map(self._tool, tools), allow=["**"], limits={"tool_result": config.max_tool_result_size}
        )
        return self

    @classmethod
    def for_testing(
        cls,
        capabilities: list[str] | None = None,
        tool_handler: ToolHandler | None = None,
        tools_json: str = "[]",
        wasm_path: Path | None = None,
        max_steps: int = 10000,
    ) -> Runtime:
        """With a token for these patterns from a new authority."""
        authority = EphemeralAuthority()
        token, trusted = authority.create_pca(capabilities).to_cbor(), [authority.public_key_hex()]
        return cls(RuntimeConfig(wasm_path, token, trusted, [], tool_handler, tools_json, max_steps))

    def _tool(self, tool: ToolDefinition) -> Tool:
        method = tool.name if ":" in tool.name else f"mcp:{tool.name}"
        schema = standard_schema(tool.parameters)
        if extra := [standard_schema(it.input_schema) for it in self._gate.matching(method) if it.input_schema]:
            schema = {**schema, "allOf": [*schema.get("allOf", ()), *extra]}
        # Inline, as Amla calls handlers: they may rely on staying on the caller's thread.
        # The proxy avoids a cycle, which would keep a dropped sandbox's memory until the next collection.
        handler, name = functools.partial(Runtime._serve, weakref.proxy(self), method), tool.name.removeprefix("mcp:")
        return Tool(name, handler, description=tool.description, input_schema=schema or None, inline=True)

    def _serve(self, method: str, params: dict[str, Any]) -> Any:
        reason = self._gate.refusal(method, params, spend=True)
        verdict = "allowed" if reason is None else "denied"
        self._record("tool_call", method=method, params=json.loads(json.dumps(params)), verdict=verdict)
        if reason is not None:
            raise ToolError(f"tool call '{method}' failed: permission_denied: {reason}")
        with _handler_failures(method, params):
            if self._config.tool_handler is None:
                raise RuntimeError("No tool handler is configured")
            value = self._config.tool_handler(method, params)
            if inspect.isawaitable(value) and not _command.get()[1]:
                getattr(value, "close", lambda: None)()
                raise RuntimeError("the handler is async; use execute_async() instead of execute()")
        return _await_handler(method, params, value) if inspect.isawaitable(value) else value

    def _record(self, kind: str, binary_path: Path | None = None, /, **data: Any) -> None:
        data = {"runtime_id": self._id, "command_handle": _command.get()[0], **data}
        entry = AuditEntry(kind, f"rt-{self._id}", datetime.now(timezone.utc), data, binary_path=binary_path)
        (self._undrained.append if self._collector is None else self._collector._adopt)(entry)

    @contextmanager
    def _running(self, code: str, lang: str, on_output: OnOutput | None, can_await: bool) -> Iterator[dict[str, Any]]:
        """Gives the arguments of the run."""
        token = _command.set((next(self._handles), can_await))
        try:
            self._record("command_create", command_preview=code[:_PREVIEW], command_hash=_hash(code.encode()))
            options = {"lang": lang, "on_stdout": on_output and functools.partial(_show_lines, on_output)}
            if lang == "js":
                # On the script's first line, so that its line numbers hold.
                code = f"(0,eval)(globalThis.process.argv.pop());{code}"
                yield {"code": code, "args": [_prelude() + self._aliases], **options}
            else:
                # In a shell of its own, since Amla keeps no variables or working directory.
                yield {"code": 'bash -c "$1"', "args": [code], **options}
        finally:
            _command.reset(token)

    def _finish(self, result: Result) -> Result:
        self._last, collector = result, self._collector
        if collector is not None and collector.config.capture_binary and result.stdout_bytes:
            digest = _hash(result.stdout_bytes)
            path = collector.capture_binary(digest, result.stdout_bytes)
            self._record("stream_chunk", path, stream="stdout", content_hash=digest, size=len(result.stdout_bytes))
        self._record("command_exit", exit_code=result.status, duration_nanos=self.last_elapsed_ns)
        return result

    def _run(
        self, code: str, lang: str, on_output: OnOutput | None, stdin: str | bytes | None, thread: str | None = None
    ) -> Result:
        box = self._box._forks.sandbox(self._box, thread)
        with self._running(code, lang, on_output, False) as arguments:
            return self._finish(box.run(stdin=stdin, **arguments))

    async def _run_async(
        self, code: str, lang: str, on_output: OnOutput | None, stdin: str | bytes | None, thread: str | None = None
    ) -> Result:
        import asyncio

        find = self._box._forks.sandbox
        box = self._box if thread is None else await asyncio.to_thread(find, self._box, thread)
        with self._running(code, lang, on_output, True) as arguments:
            return self._finish(await box.run_async(stdin=stdin, **arguments))

    def execute(self, command: str, on_output: OnOutput | None = None, stdin: str | bytes | None = None) -> str:
        return self._run(command, "sh", on_output, stdin).stdout

    async def execute_async(
        self, command: str, on_output: OnOutput | None = None, stdin: str | bytes | None = None
    ) -> str:
        return (await self._run_async(command, "sh", on_output, stdin)).stdout

    def can_call(self, method: str, params: dict[str, Any] | None = None) -> bool:
        return self._gate.refusal(method, params or {}, spend=False) is None

    def get_capabilities(self) -> list[ToolCallCap]:
        return list(self._gate.capabilities)

    def get_call_counts(self) -> dict[str, int]:
        """How many calls each limited capability has left."""
        return self._gate.call_counts()

    def get_remaining_calls(self, capability_key: str) -> int | None:
        counts = {_pattern_of(key): left for key, left in self.get_call_counts().items()}
        return counts.get(_pattern_of(capability_key))

    def set_audit_collector(self, collector: AuditCollector | None) -> None:
        self._collector = collector

    def register_tools(self, tools: object) -> None:
        """Does nothing, as in Amla: tools are given at construction."""

    @property
    def last_stderr(self) -> str:
        return self._last.stderr if self._last else ""

    @property
    def last_exit_code(self) -> int | None:
        return self._last.status if self._last else None

    @property
    def last_elapsed_ns(self) -> int | None:
        return round(self._last.elapsed * 1e9) if self._last else None

    @property
    def last_user_time_ns(self) -> int | None:
        return round(self._last.usage.compute * 1e9) if self._last else None

    @property
    def last_sys_time_ns(self) -> int | None:
        """Not measured apart from the time in the guest."""
        return None


def _hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _pattern_of(key: str) -> str:
    return re.sub("^cap:(method|tool-call):(mcp:)?", "cap:", key)


def _show_lines(on_output: OnOutput, text: str) -> None:
    for line in re.findall(r"[^\n]*\n|[^\n]+", text):
        on_output(line)


def _aliases(names: list[str]) -> str:
    """JavaScript that makes `gh:issue` also `issue`, where that name is free."""
    prefixed = [name for name in names if ":" in name and not name.startswith("mcp:")]
    pairs = ((json.dumps(re.sub(r"\W", "_", name.split(":", 1)[1])), json.dumps(name)) for name in prefixed)
    return "".join(f"globalThis[{alias}] ??= (args) => tools.call({name}, args);" for alias, name in pairs)


@contextmanager
def _handler_failures(method: str, params: dict[str, Any]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        cause = f"{error} ({type(error).__name__}; params: {json.dumps(params, default=str)[:_PREVIEW]})"
        raise ToolError(f"tool call '{method}' failed: internal: Tool '{method}' failed: {cause}") from error


async def _await_handler(method: str, params: dict[str, Any], value: Awaitable[Any]) -> Any:
    with _handler_failures(method, params):
        return await value


def get_cache_dir() -> Path:
    """Where Wardian keeps a guest that it had to compile."""
    variable = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    user_cache = Path(variable or Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache"))
    return Path(os.environ.get("WARDIAN_CACHE") or user_cache / "wardian")


def precompile_module(wasm_path: Path | None = None) -> Path:
    """Makes sure that the guest is compiled, and names the file. `wasm_path` has no effect."""
    if path := shared_engine()._native.compiled_file():
        return path
    raise RuntimeError(f"the compiled guest cannot be kept in {get_cache_dir()}")


def get_precompiled_path(wasm_path: Path | None = None) -> Path:
    return precompile_module(wasm_path)


def default_wasm_path() -> Path:
    """The compiled guest. Its WebAssembly is inside the extension module, and has no file of its own."""
    return precompile_module()
