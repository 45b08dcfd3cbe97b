"""The commands that an embedder adds: its own functions, and WebAssembly programs."""

from __future__ import annotations

import inspect
import os
from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _native
from ._tool import Tool


@dataclass(frozen=True)
class CommandOutput:
    """What a command's function returns, if plain output with status 0 is not enough."""

    stdout: str | bytes = b""
    stderr: str | bytes = b""
    status: int = 0


Output = CommandOutput | str | bytes | None


@dataclass(frozen=True)
class Command:
    """A function that scripts run as a command. It is granted as the tool `name`, with `{"args": [...]}`.

    Args:
        function: Takes the arguments and all of the input. It may be async.
        stdin: False for one that takes no input, so that it neither waits for any nor uses it up.
    """

    name: str
    function: Callable[[list[str], bytes], Output | Awaitable[Output]]
    _: KW_ONLY
    description: str = ""
    stdin: bool = True

    def __call__(self, arguments: dict[str, Any]) -> Any:
        output = self.function(list(arguments["args"]), arguments.pop("stdin").encode("latin-1"))
        return _encode_later(output) if inspect.isawaitable(output) else _encode(output)

    def _tool(self) -> Tool:
        return _CommandTool(self.name, self, description=self.description)


class _CommandTool(Tool):
    def _field_values(self) -> dict[str, Any]:
        assert isinstance(self.handler, Command)
        return {**super()._field_values(), "stdin": self.handler.stdin}


async def _encode_later(output: Awaitable[Output]) -> tuple[str, str, int]:
    return _encode(await output)


def _encode(output: Output) -> tuple[str, str, int]:
    """Bytes cross as text with one character for each."""
    whole = output if isinstance(output, CommandOutput) else CommandOutput(b"" if output is None else output)
    stdout, stderr = (str(it.encode() if isinstance(it, str) else it, "latin-1") for it in (whole.stdout, whole.stderr))
    return stdout, stderr, whole.status % 256


class Program:
    """A wasm32-wasip1 command, from a file or from bytes. It runs inside the sandbox, and so needs no grant."""

    def __init__(self, name: str, wasm: str | os.PathLike[str] | bytes) -> None:
        self.name, self._wasm = name, wasm if isinstance(wasm, bytes) else os.path.abspath(wasm)
        self._native = _native.Program(name, self._wasm)

    def __reduce__(self) -> tuple[type[Program], tuple[str, str | bytes]]:
        return Program, (self.name, self._wasm)
