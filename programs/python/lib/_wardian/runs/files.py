"""Pickles open files, to be opened again where they were, and the CSV readers and writers on them."""

import _csv
import csv
import gc
import io
import os
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from .definitions import Reduced

_DIALECT = ("delimiter", "doublequote", "escapechar", "lineterminator", "quotechar", "quoting", "skipinitialspace")


def _reduce_raw(file: io.FileIO) -> Reduced:
    if file.closed:
        return load_closed, (file.name, file.mode)
    is_named = not isinstance(file.name, int) and os.path.isfile(file.name)
    if not is_named or not os.path.samestat(os.stat(file.name), os.fstat(file.fileno())):
        raise OSError("it is open on a pipe, or on a file that has no name")
    return load_raw, (os.path.abspath(file.name), file.name, file.mode, file.tell())


def load_raw(path: str, name: str, mode: str, position: int) -> io.FileIO:
    def open_as_it_is(path: str, flags: int) -> int:
        return os.open(path, flags & ~(os.O_CREAT | os.O_EXCL | os.O_TRUNC))

    file = io.FileIO(path, mode, opener=open_as_it_is)
    file.name = name
    file.seek(position)
    return file


def load_closed(name: str, mode: str) -> io.FileIO:
    with load_raw(os.devnull, name, mode, 0) as file:
        return file


def _raw_of(file: Any) -> Any:
    buffer = getattr(file, "buffer", file)
    return getattr(buffer, "raw", buffer)


def _reduce_closed(file: Any) -> Reduced:
    raw = _raw_of(file)
    mode = getattr(file, "mode", "r") if type(raw) is io.FileIO else "r"
    return load_closed_stream, (getattr(raw, "name", None), mode, getattr(file, "encoding", None))


def load_closed_stream(name: str | None, mode: str, encoding: str | None) -> Any:
    with open(os.devnull, mode.replace("x", "w"), encoding=encoding) as file:
        _raw_of(file).name = name
        return file


def _reduce_buffered(file: io.BufferedReader | io.BufferedWriter | io.BufferedRandom) -> Reduced:
    if file.closed:
        return _reduce_closed(file)
    file.flush()
    return load_buffered, (type(file), file.raw, file.tell() if file.seekable() else None)


def load_buffered(kind: Any, raw: io.RawIOBase, position: int | None) -> Any:
    file = kind(raw)
    if position is not None:
        file.seek(position)
    return file


def _reduce_text(file: io.TextIOWrapper) -> Reduced:
    if file.closed:
        return _reduce_closed(file)
    try:
        position = file.tell()
    except OSError:
        raise OSError("it is a pipe, or was left in the middle of a loop over its lines") from None
    # Only the collector is shown its `newline`. At the start, it holds no text to mistake for that.
    file.seek(0)
    newlines = [it for it in gc.get_referents(file) if isinstance(it, str) and it in ("", "\n", "\r", "\r\n")]
    file.seek(position)
    options = file.encoding, file.errors, newlines[0] if newlines else None, file.line_buffering, file.write_through
    return load_text, (file.buffer, options, position), vars(file)


def load_text(buffer: Any, options: tuple[Any, ...], position: int) -> io.TextIOWrapper:
    file = io.TextIOWrapper(buffer, *options)
    file.seek(position)
    return file


def _reduce_in_memory(file: io.StringIO | io.BytesIO) -> Any:
    return (load_closed_in_memory, (type(file),)) if file.closed else NotImplemented


def load_closed_in_memory(kind: Any) -> Any:
    with kind() as file:
        return file


def _options(dialect: Any) -> dict[str, Any]:
    return {name: getattr(dialect, name) for name in (*_DIALECT, "strict")}


class _Lines:
    """Gives `blanks` empty lines first, which is the only way to set a reader's `line_num`."""

    def __init__(self, lines: Iterator[str], blanks: int) -> None:
        self.lines, self.blanks = lines, blanks

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        if not self.blanks:
            return next(self.lines)
        self.blanks -= 1
        return "\n"


def _reduce_reader(reader: Any) -> Reduced:
    [lines] = [it for it in gc.get_referents(reader) if isinstance(it, Iterator)]
    return load_reader, (lines.lines if isinstance(lines, _Lines) else lines, _options(reader.dialect), reader.line_num)


def load_reader(lines: Iterator[str], options: dict[str, Any], lines_read: int) -> Any:
    reader = csv.reader(_Lines(lines, lines_read), **options)
    for _ in range(lines_read):
        next(reader)
    return reader


def _reduce_writer(writer: Any) -> Reduced:
    [write] = [it for it in gc.get_referents(writer) if callable(it) and not isinstance(it, type)]
    return load_writer, (write, _options(writer.dialect))


def load_writer(write: Any, options: dict[str, Any]) -> Any:
    return csv.writer(SimpleNamespace(write=write), **options)


REDUCERS: dict[type, Any] = {
    io.FileIO: _reduce_raw,
    io.TextIOWrapper: _reduce_text,
    **dict.fromkeys([io.BufferedReader, io.BufferedWriter, io.BufferedRandom], _reduce_buffered),
    **dict.fromkeys([io.StringIO, io.BytesIO], _reduce_in_memory),
    _csv.Reader: _reduce_reader,
    _csv.Writer: _reduce_writer,
}
