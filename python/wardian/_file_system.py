"""Files that the embedder serves itself."""

from __future__ import annotations

import errno
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Literal, NamedTuple, get_args

from ._errors import ConfigError

Kind = Literal["file", "directory", "symlink"]


class Entry(NamedTuple):
    """What is at a path of a `FileSystem`."""

    kind: Kind
    size: int = 0
    mode: int | None = None
    """Permission bits. By default 0o644 for a file, and 0o755 otherwise."""
    modified: float = 0.0
    """Seconds since 1970."""
    version: int = 0
    """Any 64 bits that differ once it has changed, such as a hash. Overlays compare it for very large files."""
    target: str = ""
    """Where a link leads. It is resolved inside the sandbox."""


def _read_only() -> OSError:
    return OSError(errno.EROFS, "Read-only file system")


class FileSystem(ABC):
    """Files for a `Mount`: an object store, a database, or ones made on demand.

    A path is relative, empty for the root, and has been checked: it has no `.` or `..`, and the mount does not
    hide it. Calls come on worker threads, and may block. To fail, raise an `OSError` such as `FileNotFoundError`.
    Only `stat`, `list` and `read` are needed, until the mount is `rw` or an overlay is applied.
    """

    @abstractmethod
    def stat(self, path: str) -> Entry:
        """What is at `path`, not following a link. It may know names that `list` leaves out."""

    @abstractmethod
    def list(self, path: str) -> Mapping[str, Entry]:
        """What the directory at `path` holds, by name."""

    @abstractmethod
    def read(self, path: str, offset: int, length: int) -> bytes:
        """`length` bytes from `offset`, or fewer only at the end of the file."""

    def create(self, path: str, entry: Entry) -> None:
        """Makes an empty file or directory, or a link. Raises `FileExistsError` if the name is taken."""
        raise _read_only()

    def write(self, path: str, offset: int, data: bytes) -> None:
        """Writes at `offset`, which may lie past the end."""
        raise _read_only()

    def append(self, path: str, data: bytes) -> None:
        """Writes at the end. Override this if others may append at the same time."""
        self.write(path, self.stat(path).size, data)

    def set_length(self, path: str, length: int) -> None:
        """Cuts the file, or pads it with zeros."""
        raise _read_only()

    def set_mode(self, path: str, mode: int) -> None:
        """Sets the permission bits."""
        raise _read_only()

    def set_modified(self, path: str, seconds: float) -> None:
        """Sets the time of the last change."""
        raise _read_only()

    def remove(self, path: str) -> None:
        """Removes a file, a link or an empty directory."""
        raise _read_only()

    def rename(self, path: str, to: str) -> None:
        """Moves it, replacing a file or an empty directory."""
        raise _read_only()


@contextmanager
def _faults_logged(path: str) -> Iterator[None]:
    """A script is told only of an I/O error, so a bug in the file system would otherwise go unseen."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        import logging

        logging.getLogger("wardian").exception("a mounted FileSystem failed at %r", path)
        raise


def _checked(entry: Entry) -> Entry:
    is_sound = isinstance(entry, Entry) and entry.kind in get_args(Kind)
    if not (is_sound and all(isinstance(it, int) and it >= 0 for it in (entry.size, entry.mode or 0))):
        raise TypeError(f"expected an Entry with one of the kinds {get_args(Kind)}, a size and a mode, not {entry!r}")
    return entry._replace(version=entry.version % (1 << 64))


class Bridge:
    """What the native module calls."""

    def __init__(self, files: object) -> None:
        if not isinstance(files, FileSystem):
            raise ConfigError(f"a mount's host is a path or a FileSystem, not {type(files).__name__}")
        self._files = files

    def stat(self, path: str) -> Entry:
        with _faults_logged(path):
            return _checked(self._files.stat(path))

    def list(self, path: str) -> Sequence[tuple[str, Entry]]:
        with _faults_logged(path):
            listing = self._files.list(path)
            if odd := [name for name in listing if name in ("", ".", "..") or "/" in name or "\0" in name]:
                raise ValueError(f"{odd[0]!r} is not the name of one file")
            return [(name, _checked(entry)) for name, entry in listing.items()]

    def read(self, path: str, offset: int, length: int) -> bytes:
        with _faults_logged(path):
            data = bytes(memoryview(self._files.read(path, offset, length)))
            if len(data) > length:
                raise ValueError(f"read gave {len(data)} bytes when asked for {length}")
            return data

    def create(self, path: str, kind: Kind, mode: int, target: str) -> None:
        self.edit("create", path, Entry(kind, mode=mode, target=target))

    def edit(self, method: str, path: str, *arguments: object) -> None:
        with _faults_logged(path):
            getattr(self._files, method)(path, *arguments)
