"""Runs one script among the variables of the runs before it."""

import asyncio
import builtins
import inspect
import json
import linecache
import os
import shutil
import sys
import threading
from contextlib import suppress
from importlib.util import decode_source
from types import CodeType, TracebackType
from typing import IO

import _wardian_native

import wardian

from . import databases, definitions, namespace, sources
from .settings import Settings

_KERNEL_BYTES = 12 << 20
_OUR_FILES = (wardian.__file__, os.path.dirname(os.path.dirname(__file__)) + "/")


def take_file(descriptor: str, mode: str) -> IO[bytes]:
    """One of those that the kernel has opened for this process."""
    os.set_inheritable(int(descriptor), False)
    file = open(int(descriptor), mode)  # noqa: SIM115
    if file.seekable():
        file.seek(0)
    return file


def tool_globals(file: IO[bytes]) -> dict[str, object]:
    """They go among the builtins, so that they hide neither those nor any name of the script's."""
    with file:
        tools = {name: wardian.load_tool(tool, False) for name, tool in wardian._globals(json.load(file)).items()}
    ours = {name: getattr(wardian, name) for name in wardian.__all__}
    return {name: value for name, value in (tools | ours).items() if not hasattr(builtins, name)}


def _without_our_frames(traceback: TracebackType | None, first: CodeType | None) -> TracebackType | None:
    """Leaves out all that is before the code `first`, and all that a call of a tool runs."""
    entries = []
    while traceback:
        entries.append(traceback)
        traceback = traceback.tb_next
    codes = [entry.tb_frame.f_code for entry in entries]
    start = codes.index(first) if first and first in codes else 0
    end = next((index for index, code in enumerate(codes) if code.co_filename == wardian.__file__), len(codes))
    for entry in reversed(entries[start:end]):
        if not entry.tb_frame.f_code.co_filename.startswith(_OUR_FILES):
            traceback = TracebackType(traceback, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return traceback


def _show(error: BaseException, script: CodeType, lost: dict[str, str]) -> None:
    pending: list[BaseException | None] = [error]
    seen = set()
    while pending:
        if (linked := pending.pop()) is None or id(linked) in seen:
            continue
        seen.add(id(linked))
        linked.__traceback__ = _without_our_frames(linked.__traceback__, script)
        pending += [linked.__cause__, linked.__context__]
        pending += linked.exceptions if isinstance(linked, builtins.BaseExceptionGroup) else []
    if isinstance(error, NameError) and error.name in lost:
        error.add_note(f"An earlier run had {error.name}, but it was not kept: {lost[error.name]}")
    with suppress(Exception):
        sys.stdout.flush()
    sys.excepthook(type(error), error, error.__traceback__)


def _compile(file: IO[bytes], filename: str, run: int) -> CodeType:
    # Later runs may have scripts of the same name.
    lasting_name = f"<run {run}: {filename}>" if filename else f"<run {run}>"
    try:
        with file:
            return sources.Source(decode_source(file.read()), lasting_name, "script", filename).code
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        if isinstance(error, SyntaxError) and error.lineno:
            error.text = linecache.getline(filename or lasting_name, error.lineno) or error.text
        sys.excepthook(type(error), error.with_traceback(None), None)
        sys.exit(1)


def _execute(code: CodeType, lost: dict[str, str]) -> str | int | None:
    """Gives what `sys.exit` takes."""
    try:
        coroutine = eval(code, vars(definitions.main))
        if code.co_flags & inspect.CO_COROUTINE:
            asyncio.run(coroutine)
    except SystemExit as request:
        return request.code
    except BaseException as error:
        _show(error, code, lost)
        return 130 if isinstance(error, KeyboardInterrupt) else 1
    return 0


def _room(memory: int) -> int:
    """How many bytes can be stored. Reaching the memory limit now would kill a script that has done its work."""
    disk = shutil.disk_usage("/")
    free = memory - _KERNEL_BYTES - disk.used - _wardian_native.memory_size()
    # The pickler's memo may take three times as much again.
    return max(1 << 20, min(memory // 8, disk.total // 4, free // 4))


def _store(file: IO[bytes], header: namespace.Header, settings: Settings, memory: int) -> None:
    """If `file` is left empty, the kernel keeps the variables of the run before."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(Exception):
            stream.flush()
    try:
        namespace.store(file, header, settings, _room(memory))
    except Exception as error:
        print(f"wardian: the variables stay as they were before this run: {error}", file=sys.__stderr__)
        with suppress(OSError):
            os.ftruncate(file.fileno(), 0)
            # Or else what is in its buffer would be written at exit.
            getattr(file, "raw", file).close()


def main() -> None:
    """The arguments are four descriptors, the memory limit, the script's name, and its own arguments."""
    _, script, tool_names, stored, output, memory, filename, *args = sys.argv
    sys.argv[:] = [filename or "-c", *args]
    result = take_file(output, "wb")
    # What it has printed must be seen if it is killed, or waits for approval.
    vars(sys)["stdout"].reconfigure(line_buffering=True)
    vars(builtins).update(tool_globals(take_file(tool_names, "rb")))
    sys.modules["__main__"] = definitions.main
    vars(definitions.main).update({"__builtins__": builtins}, **({"__file__": filename} if filename else {}))
    sources.note_generated_code()
    databases.note_connections()
    settings = Settings()
    with take_file(stored, "rb") as file:
        header = namespace.read_header(file)
        code = _compile(take_file(script, "rb"), filename, header["runs"] + 1)
        namespace.load(file, header, settings)
    status = _execute(code, header["lost"])
    # The script's threads may still set variables.
    vars(threading)["_shutdown"]()
    _store(result, header, settings, int(memory))
    sys.exit(status)
