"""The tools that the sandbox has been granted: `tools.shop.orders.list(status="open")`.

`tools.aio` has the same as coroutines, whose calls overlap. `tools.list()`, `tools.search(WORDS)` and `tools.info(NAME)`
describe them.
"""

import asyncio
import decimal
import json
import subprocess
from collections.abc import Callable, Mapping
from typing import Any

__all__ = ["CapabilityError", "ToolError", "tools"]

_DENIED, _UNKNOWN = 126, 127


class CapabilityError(Exception):
    """No grant allows the call. Nothing was sent."""


class ToolError(Exception):
    """The call was refused for its arguments, or failed."""


def _to_json(value: Any) -> str:
    """A `Decimal` is written as the number that it is."""
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, Mapping):
        keys = [json.dumps(key if isinstance(key, str) else json.dumps(key)) for key in value]
        return "{" + ",".join(f"{key}:{_to_json(item)}" for key, item in zip(keys, value.values(), strict=True)) + "}"
    if isinstance(value, (list, tuple)):
        return "[" + ",".join(map(_to_json, value)) + "]"
    return json.dumps(value, allow_nan=False)


def _from_number(text: str) -> float | decimal.Decimal:
    """A `Decimal` where a float would lose a digit."""
    exact, near = decimal.Decimal(text), float(text)
    return near if exact == decimal.Decimal(repr(near)) else exact


def _result(status: int | None, output: bytes, complaint: bytes) -> Any:
    if status == 0:
        return json.loads(output, parse_float=_from_number)
    kind = CapabilityError if status == _DENIED else AttributeError if status == _UNKNOWN else ToolError
    raise kind(complaint.decode(errors="replace").strip())


def _command(name: str) -> list[str]:
    return ["/usr/bin/tool", name, "--json", "-"]


def _call(name: str, arguments: bytes) -> Any:
    done = subprocess.run(_command(name), input=arguments, capture_output=True)
    return _result(done.returncode, done.stdout, done.stderr)


async def _call_async(name: str, arguments: bytes) -> Any:
    pipe = subprocess.PIPE
    process = await asyncio.create_subprocess_exec(*_command(name), stdin=pipe, stdout=pipe, stderr=pipe)
    try:
        output, complaint = await process.communicate(arguments)
    finally:
        if process.returncode is None:
            process.kill()
    return _result(process.returncode, output, complaint)


class _Name:
    """A tool, or the start of the names of some. `tools["a-b"]` reaches one that Python cannot spell."""

    def __init__(self, name: str, call: Callable[[str, bytes], Any]) -> None:
        self.__name, self.__call = name, call

    def __getitem__(self, segment: str) -> "_Name":
        return _Name(f"{self.__name}.{segment}".lstrip("."), self.__call)

    def __getattr__(self, segment: str) -> "_Name":
        if segment.startswith("_"):
            raise AttributeError(segment)
        return self[segment]

    def __call__(self, arguments: Mapping[str, Any] | None = None, /, **keywords: Any) -> Any:
        return self.__call(self.__name, _to_json({**(arguments or {}), **keywords}).encode())

    def __repr__(self) -> str:
        return f"<tool {self.__name}>"

    __iter__ = None


class _Tools(_Name):
    def __init__(self) -> None:
        super().__init__("", _call)
        self.aio = _Name("", _call_async)

    def _ask(self, *words: str) -> str:
        done = subprocess.run(["/usr/bin/tools", *words], capture_output=True, text=True)
        if done.returncode != 0:
            raise LookupError(done.stderr.strip())
        return done.stdout

    def list(self) -> str:
        return self._ask("list")

    def search(self, words: str) -> str:
        return self._ask("search", words)

    def info(self, name: str) -> str:
        return self._ask("info", name)


tools = _Tools()
