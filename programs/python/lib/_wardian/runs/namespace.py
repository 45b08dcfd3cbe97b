"""Stores the variables of a run, and loads them for the next.

The stored form is a digit, a `Header` as a line of JSON, a pickle of references, and a pickle for each of its `names`.
The digit counts the runs in a row that have died while loading it.
"""

import json
import os
import pickle
import sys
import types
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, TypedDict

import wardian

from . import definitions, objects, pickling
from .settings import Settings

VERSION = 1
# Variables that no run lives to load, for want of memory, say, must not bar Python for good.
_MAX_DEATHS = 2
# The pickler's memo takes about this for each object, which can be more than the pickle does.
_MEMO_ENTRY_BYTES = 16
_LARGER_THAN_A_FRAME = 1 << 18
# Each run has its own.
_OF_THE_RUN = {*vars(types.ModuleType("")), "__annotations__", "__builtins__", "__file__", "__warningregistry__"}

# What has been stored is not finalised at exit, which would delete its temporary files.
_living_on: list[object] = []


class Header(TypedDict):
    version: int
    # How many runs there have been.
    runs: int
    # Of the variables, and with a dot in them, of the settings.
    names: list[str]
    # Why each name that is gone was not kept.
    lost: dict[str, str]
    # What has been added to `sys.path`.
    paths: list[str]


def read_header(file: IO[bytes]) -> Header:
    line = file.readline()[1:]
    header: Header = json.loads(line) if line else Header(version=VERSION, runs=0, names=[], lost={}, paths=[])
    if header["version"] > VERSION:
        sys.exit("wardian: this sandbox's Python variables were stored by a newer release")
    return header


class _Counter:
    """Passes what is written on to `file`, if there is one, up to `limit` bytes of it or of memo."""

    def __init__(self, file: IO[bytes] | None, limit: int) -> None:
        self.file, self.limit, self.count, self.objects = file, limit, 0, 0

    def write(self, data: bytes) -> None:
        self.count += memoryview(data).nbytes
        # This is close enough. A piece that is larger than a frame is one object's content.
        self.objects += data.count(pickle.MEMOIZE) if type(data) is bytes and len(data) < _LARGER_THAN_A_FRAME else 0
        if self.objects > self.limit // _MEMO_ENTRY_BYTES:
            raise OverflowError("the variables are too many objects; keep large data in files")
        if self.count > self.limit:
            raise OverflowError(f"the variables may take {self.limit >> 20}MiB in all now; keep large data in files")
        if self.file:
            self.file.write(data)


def _write_each(values: dict[str, Any], sink: _Counter, broken: dict[int, str]) -> dict[str, str]:
    """Says why some could not be written. After one such, the output is of no use, and the search goes on."""
    failures: dict[str, str] = {}
    writer = pickling.Writer(sink, broken)
    writer.dump_references()
    with pickling.hidden_main():
        for name, value in values.items():
            try:
                writer.dump(value)
            except OverflowError as error:
                # What an earlier failure wrote has been counted, and is not this one's fault.
                return failures or {name: pickling.describe(error)}
            except Exception as error:
                failures[name], sink.file = pickling.describe(error), None
    return failures


def _weed(values: dict[str, Any], file: IO[bytes] | None, limit: int, broken: dict[int, str]) -> dict[str, str]:
    """Takes out of `values` those that cannot be written. One failure can hide another that shares a part with it."""
    failures = _write_each(values, _Counter(file, limit), broken)
    for name in failures:
        del values[name]
    return failures


def _report(what: str, lost: dict[str, str]) -> None:
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in lost.items():
        names_by_reason.setdefault(reason, []).append(name)
    for reason, names in names_by_reason.items():
        print(f"wardian: {what}: {', '.join(names)} ({reason})", file=sys.__stderr__)


def _rank(value: object) -> int:
    """An object's own methods may use modules and definitions while it is loaded."""
    return 0 if type(value) is types.ModuleType else 1 if issubclass(type(value), type | types.FunctionType) else 2


def store(file: IO[bytes], earlier: Header, settings: Settings, limit: int) -> None:
    variables = vars(definitions.main)
    names = [name for name in variables if isinstance(name, str) and "." not in name and name not in _OF_THE_RUN]
    names.sort(key=lambda name: _rank(variables[name]))
    values = settings.read() | {name: variables[name] for name in names}
    lost_before = {name: reason for name, reason in earlier["lost"].items() if name not in variables}
    lost: dict[str, str] = {}
    paths = [path for _, path in settings.added_paths()]
    with warnings.catch_warnings(action="ignore"):
        while True:
            header = Header(
                version=VERSION, runs=earlier["runs"] + 1, names=[*values], lost=lost_before | lost, paths=paths
            )
            file.seek(0)
            file.truncate()
            file.write(b"0" + json.dumps(header).encode() + b"\n")
            objects.finalizers.clear()
            if not (failures := _weed(values, file, limit, {})):
                break
            lost |= failures
    file.flush()
    _living_on.append(values)
    for finalizer in objects.finalizers:
        finalizer.detach()
    for name in lost:
        variables.pop(name, None)
    _report("not kept for the next run", lost)


def load(file: IO[bytes], header: Header, settings: Settings) -> None:
    """Adds to the header's `lost` what cannot be made again, such as a module whose file is gone."""
    if not header["names"]:
        return
    deaths = int(os.pread(file.fileno(), 1, 0))
    if deaths < _MAX_DEATHS:
        os.pwrite(file.fileno(), b"%d" % (deaths + 1), 0)
        with _quietly():
            lost = _load(file, header, settings)
        os.pwrite(file.fileno(), b"0", 0)
    else:
        lost = {name: f"{deaths} runs were killed while loading them" for name in header["names"] if "." not in name}
    header["lost"] |= lost
    _report("not restored from the last run", lost)


@contextmanager
def _quietly() -> Iterator[None]:
    """A module that is imported again is not to repeat its output or its calls of tools."""
    output = os.dup(1)
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    wardian._is_restoring = True
    try:
        yield
    finally:
        wardian._is_restoring = False
        sys.stdout.flush()
        os.dup2(output, 1)
        os.close(output)


def _load(file: IO[bytes], header: Header, settings: Settings) -> dict[str, str]:
    variables, start = vars(definitions.main), file.tell()
    values: dict[str, Any] = {}

    def read_all(reader: Any) -> None:
        reader.load()
        for name in header["names"]:
            values[name] = reader.load()
            if name in ("sys.path", "os.environ"):
                # Imports depend on these.
                settings.apply(name, values.pop(name))
            elif "." not in name:
                variables[name] = values[name]

    lost: dict[str, str] = {}
    with warnings.catch_warnings(action="ignore"):
        try:
            read_all(pickle.Unpickler(file))
        except (Exception, SystemExit):
            file.seek(start)
            _living_on.append(values.copy())
            lost = _load_what_can_be(read_all, pickling.ForgivingReader(file), header["names"], values)
    definitions.finish_classes()
    for name in lost:
        variables.pop(name, None)
    for name, value in values.items():
        if "." in name:
            settings.apply(name, value)
    return lost


def _load_what_can_be(
    read_all: Any, reader: pickling.ForgivingReader, names: list[str], values: dict[str, Any]
) -> dict[str, str]:
    values.clear()
    lost: dict[str, str] = {}
    try:
        read_all(reader)
    except Exception as error:
        lost = {name: pickling.describe(error) for name in names if name not in values and "." not in name}
    # Writing them again, to nowhere, finds each that leads to something broken.
    while failures := _weed(values, None, sys.maxsize, reader.broken):
        lost |= failures
    return lost
