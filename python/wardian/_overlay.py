"""What scripts have changed in an overlay mount."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from ._results import Change

if TYPE_CHECKING:
    from pathlib import Path

    from ._sandbox import Sandbox


class Overlay:
    """What scripts have changed in one overlay mount, each change against what the sandbox last read there.

    Each method is for the `paths` given, relative to the mount, and what is below them; with none, for all.
    """

    def __init__(self, sandbox: Sandbox, path: str) -> None:
        self._turns, self._sandbox, self._path = sandbox._turns, sandbox, path

    def changes(self, *paths: str | os.PathLike[str]) -> list[Change]:
        """What scripts have changed, in order of path."""
        with self._turns:
            return [Change(*change) for change in self._sandbox._native.overlay_changes(self._path, paths)]

    def left_out(self, *paths: str | os.PathLike[str]) -> list[Path]:
        """What is neither listed, shown nor applied unless it is named: new ignored files, and stray ones in .git."""
        with self._turns:
            return self._sandbox._native.overlay_left_out(self._path, paths)

    def diff(self, *paths: str | os.PathLike[str]) -> bytes:
        """The changes as a patch, for `git apply` in the mounted directory."""
        with self._turns:
            return self._sandbox._native.overlay_diff(self._path, paths)

    def apply(self, *paths: str | os.PathLike[str]) -> list[Change]:
        """Merges the changes into the host's files. If any conflicts, it applies none and raises `ConflictError`."""
        with self._turns:
            return [Change(*change) for change in self._sandbox._native.overlay_apply(self._path, paths)]

    def discard(self, *paths: str | os.PathLike[str]) -> None:
        """Drops the changes, so that scripts see the host's files again."""
        with self._turns:
            self._sandbox._native.overlay_discard(self._path, paths)
