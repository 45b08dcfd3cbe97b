"""Amla's `Sandbox`."""

from __future__ import annotations

import functools
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from ._gate import Gate
from .audit import AuditCollector, AuditConfig, AuditEntry
from .auth import verify
from .capabilities import ToolCallCap
from .runtime.wasm import OnOutput, Runtime, RuntimeConfig, ToolHandler
from .tools.definition import ToolDefinition


def program(code: str, stdin: str | bytes | None) -> str:
    """For JavaScript, standard input is the program."""
    return code if stdin is None else stdin if isinstance(stdin, str) else stdin.decode()


def _without_prefix(handler: ToolHandler, method: str, params: dict[str, Any]) -> Any:
    return handler(method.removeprefix("mcp:"), params)


class _Omitted(list[ToolCallCap]):
    """Tells capabilities that were left out, which allow all, from an empty list, which allows nothing."""


@dataclass
class Sandbox:
    """Runs JavaScript and shell text with these tools. `wasm_path` has no effect."""

    pca: bytes = b""
    tools: list[ToolDefinition] = field(default_factory=list)
    capabilities: list[ToolCallCap] = field(default_factory=_Omitted)
    trusted_authorities: list[str] = field(default_factory=list)
    tool_handler: ToolHandler | None = None
    wasm_path: Path | None = None
    audit_config: AuditConfig | None = None

    def __post_init__(self) -> None:
        token = verify(self.pca, self.trusted_authorities) if self.pca else None
        capabilities = self.capabilities
        if isinstance(capabilities, _Omitted):
            capabilities = [ToolCallCap(pattern) for pattern in (token.patterns if token else ["**"])]
        config = RuntimeConfig(
            tool_handler=functools.partial(_without_prefix, self.tool_handler) if self.tool_handler else None,
            tools_json=json.dumps([tool.to_dict() for tool in self.tools]),
        )
        self._runtime: Runtime | None = Runtime.__new__(Runtime)._start(config, Gate(capabilities, token))
        self._collector = AuditCollector(self.audit_config) if self.audit_config else None
        self._runtime.set_audit_collector(self._collector)

    def _open_runtime(self) -> Runtime:
        if self._runtime is None:
            raise RuntimeError("Sandbox runtime not initialized: the sandbox has been closed")
        return self._runtime

    def execute(self, code: str, on_output: OnOutput | None = None, stdin: str | bytes | None = None) -> str:
        """Runs JavaScript, and gives its standard output."""
        return self._open_runtime()._run(program(code, stdin), "js", on_output, None).stdout

    async def execute_async(
        self, code: str, on_output: OnOutput | None = None, stdin: str | bytes | None = None
    ) -> str:
        """Like `execute`, and awaits what the handler returns."""
        return (await self._open_runtime()._run_async(program(code, stdin), "js", on_output, None)).stdout

    def shell(self, command: str, stdin: str | bytes | None = None) -> str:
        return self._open_runtime().execute(command, stdin=stdin)

    @property
    def last_stderr(self) -> str:
        return self._runtime.last_stderr if self._runtime else ""

    @property
    def last_exit_code(self) -> int | None:
        return self._runtime.last_exit_code if self._runtime else None

    def can_call(self, method: str, params: dict[str, Any] | None = None) -> bool:
        """Whether the call would be allowed now. Nothing is spent."""
        return self._runtime.can_call(method, params) if self._runtime else False

    def get_capabilities(self) -> list[ToolCallCap]:
        return self._runtime.get_capabilities() if self._runtime else []

    def get_remaining_calls(self, capability_key: str) -> int | None:
        return self._runtime.get_remaining_calls(capability_key) if self._runtime else None

    def get_call_counts(self) -> dict[str, int]:
        """How many calls each limited capability has left."""
        return self._runtime.get_call_counts() if self._runtime else {}

    @property
    def audit_collector(self) -> AuditCollector | None:
        return self._collector

    def get_audit_entries(self, entry_type: str | None = None, since: datetime | None = None) -> Iterator[AuditEntry]:
        return iter(()) if self._collector is None else self._collector.get_entries(entry_type, since)

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        if self._runtime:
            self._runtime._box.close()
        if self._collector is not None:
            self._collector.close()
        self._runtime = None
