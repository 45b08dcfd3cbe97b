"""The tools that the sandbox has been granted: `tools.shop.orders.list(status="open")`.

`tools.aio` has the same as coroutines, whose calls overlap. `tools.list()`, `tools.search(WORDS)` and
`tools.info(NAME)` describe them.
"""

import asyncio
import decimal
import json
import keyword
import os
import re
import subprocess
import weakref
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

__all__ = ["CapabilityError", "ToolError", "tools"]

_DENIED, _UNKNOWN = 126, 127
# Each call holds a process and a descriptor, so a `gather` of thousands takes turns.
_CALLS_AT_ONCE = 64
_turns: weakref.WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = weakref.WeakKeyDictionary()
# For each tool and each start of a name, whether there is nothing below it.
_is_leaf: dict[str, bool] = {}
# Set while a run imports the modules of the runs before it.
_is_restoring = False
_NOT_IN_NAMES = re.compile(r"[^A-Za-z0-9$]")


class CapabilityError(Exception):
    """No grant allows the call. Nothing was sent."""


class ToolError(Exception):
    """The call was refused for its arguments, or failed."""


def _to_json(value: Any) -> str:
    """A `Decimal` is written as the number that it is."""
    with suppress(TypeError):
        return json.dumps(value, allow_nan=False)
    if isinstance(value, decimal.Decimal) and value.is_finite():
        return str(value)
    if isinstance(value, Mapping):
        keys = [json.dumps(key if isinstance(key, str) else json.dumps(key)) for key in value]
        return "{" + ",".join(f"{key}:{_to_json(item)}" for key, item in zip(keys, value.values(), strict=True)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(_to_json, value)) + "]"
    raise TypeError(f"a tool's arguments must be JSON, and {type(value).__name__} is not; nothing was sent")


def _from_number(text: str) -> float | decimal.Decimal:
    """A `Decimal` where a float would lose a digit."""
    near = float(text)
    if repr(near) == text:
        return near
    exact = decimal.Decimal(text)
    return near if exact == decimal.Decimal(repr(near)) else exact


def _result(status: int, output: bytes) -> Any:
    if status == 0:
        return json.loads(output, parse_float=_from_number)
    kind = CapabilityError if status == _DENIED else AttributeError if status == _UNKNOWN else ToolError
    raise kind(output.decode(errors="replace").strip())


def _command(name: str) -> list[str]:
    if _is_restoring:
        raise ToolError(f"importing it again would call {name} again")
    return ["/usr/bin/tool", name, "--json", "-"]


def _call(name: str, arguments: bytes) -> Any:
    done = subprocess.run(_command(name), input=arguments, capture_output=True)
    return _result(done.returncode, done.stderr if done.returncode else done.stdout)


async def _call_async(name: str, arguments: bytes) -> Any:
    """Waits on the pipe alone: asyncio's own subprocesses would cost a thread each."""
    loop, pipe = asyncio.get_running_loop(), subprocess.PIPE
    async with _turns.setdefault(loop, asyncio.Semaphore(_CALLS_AT_ONCE)):
        with subprocess.Popen(_command(name), stdin=pipe, stdout=pipe, stderr=subprocess.STDOUT) as process:
            assert process.stdin and process.stdout
            with process.stdin:
                process.stdin.write(arguments)
            is_answered = asyncio.Event()
            loop.add_reader(process.stdout, is_answered.set)
            try:
                await is_answered.wait()
            except asyncio.CancelledError:
                process.kill()
                raise
            finally:
                loop.remove_reader(process.stdout)
            output = process.stdout.read()
        return _result(process.returncode, output)


def _spelling(name: str) -> str:
    """The form of a tool's name, or of part of it, that both the host and a Python attribute can have."""
    segments = (_NOT_IN_NAMES.sub("_", segment) for segment in name.replace("/", ".").split("."))
    return ".".join(f"_{segment}" if segment[:1].isdigit() else segment for segment in segments)


def _attribute(segment: str) -> str:
    return f"{segment}_" if keyword.iskeyword(segment) else segment


def _segment(attribute: str) -> str:
    return attribute[:-1] if attribute.endswith("_") and keyword.iskeyword(attribute[:-1]) else attribute


def _ask(*words: str) -> Any:
    done = subprocess.run(["/usr/bin/tools", "--json", "--", *words], stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode != 0:
        raise LookupError(os.fsdecode(done.stderr).strip())
    return json.loads(done.stdout)


def _function(name: str, is_async: bool) -> Callable[..., Any]:
    def call_tool(arguments: Mapping[str, Any] | None = None, /, *more: object, **keywords: Any) -> Any:
        if more or not isinstance(arguments, Mapping | None):
            raise TypeError(f"{name}() takes keywords, or one dict; see tools.info({name!r})")
        return (_call_async if is_async else _call)(name, _to_json({**(arguments or {}), **keywords}).encode())

    call_tool.__name__, call_tool.__qualname__ = name.rpartition(".")[2], name
    call_tool.__doc__ = f"Calls the tool {name}. `tools.info({name!r})` gives its types and limits."
    vars(call_tool)["_tool"] = name, is_async
    return call_tool


def _learn(names: list[str]) -> None:
    """Takes the host's names of the tools."""
    _is_leaf[""] = False
    for name in map(_spelling, names):
        _is_leaf.setdefault(name, True)
        while name := name.rpartition(".")[0]:
            _is_leaf[name] = False


def load_tool(name: str, is_async: bool) -> Any:
    """A plain function where that will do, since a thread that waits inside a `__call__` holds up the others."""
    if not _is_leaf:
        _learn([tool["name"] for tool in _ask("list")])
    return _function(name, is_async) if _is_leaf.get(name) else _Name(name, is_async)


class _Name:
    """The start of the names of some tools, which may be a tool too. Its only attributes are the names below it."""

    def __init__(self, name: str, is_async: bool = False) -> None:
        self.__name, self.__is_async = name, is_async

    def __getitem__(self, name: str) -> Any:
        return load_tool(f"{self.__name}.{_spelling(name)}".lstrip("."), self.__is_async)

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_") and not attribute[1:2].isdigit():
            raise AttributeError(attribute)
        return self[_segment(attribute)]

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        return _function(self.__name, self.__is_async)(*args, **keywords)

    def __dir__(self) -> list[str]:
        prefix = f"{self.__name}.".lstrip(".")
        names = [_spelling(tool["name"]) for tool in _ask("list")]
        return list({_attribute(name[len(prefix) :].partition(".")[0]) for name in names if name.startswith(prefix)})

    def __repr__(self) -> str:
        return f"<tools {self.__name}>"

    def __reduce__(self) -> tuple[Any, ...] | str:
        return load_tool, (self.__name, self.__is_async)

    __iter__ = None


class _Helper(_Name):
    """Such as `tools.search`, which may be the name of a tool too. That one is meant if it is given keywords."""

    def __init__(self, name: str, helper: Callable[..., Any]) -> None:
        super().__init__(name)
        self.__name, self.__helper = name, helper

    def __call__(self, /, *args: Any, **keywords: Any) -> Any:
        is_for_tool = isinstance(args[0], Mapping) if args else bool(keywords)
        return super().__call__(*args, **keywords) if is_for_tool else self.__helper(*args, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return getattr, (tools, self.__name)


class _Tools(_Name):
    def __init__(self) -> None:
        super().__init__("")
        self.aio = _Name("", is_async=True)
        self.call = _Helper("call", lambda name, /, *args, **keywords: self[name](*args, **keywords))
        self.info = _Helper("info", lambda name: _ask("info", name))
        self.list = _Helper("list", lambda prefix="": _ask("list", prefix))
        self.search = _Helper("search", lambda words: _ask("search", words))

    def __reduce__(self) -> str:
        return "tools"


tools = _Tools()


def _globals(names: list[str]) -> dict[str, str]:
    """What each global of a run stands for, given the host's names: `shop` and `shop_orders_list`, say."""
    _learn(names)
    spelt = [_spelling(name) for name in names if not name.endswith("/*")]
    # A flat name that two tools have is neither's.
    uses = Counter(name.replace(".", "_") for name in spelt)
    flat = {key: name for name in spelt if uses[key := name.replace(".", "_")] == 1}
    return flat | {_attribute(name): name for name in _is_leaf if name and "." not in name}
