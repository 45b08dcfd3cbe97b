"""The compiled guest, and the memory that sandboxes are made from."""

from __future__ import annotations

import functools
import os

from . import _native
from ._errors import StorageError
from ._results import Result

PACKAGE = os.path.dirname(os.path.abspath(__file__))


class Engine:
    """Costly to make, so share one. A sandbox that is given none uses a default for the whole process.

    Args:
        max_sandboxes: How many sandboxes may hold memory at once.
        cache_directory: Where the guest is kept once compiled, if the package has none for this CPU.
    """

    def __init__(self, *, max_sandboxes: int = 10_000, cache_directory: str | os.PathLike[str] | None = None) -> None:
        self._native = _native.Engine(PACKAGE, max_sandboxes, cache_directory)

    def replay(self, recording: bytes) -> Result:
        """Runs again what `run(record=...)` wrote, repeating no effect. Only the output and status are filled in."""
        stdout, stderr, status, divergence = self._native.replay(recording)
        if divergence is not None:
            raise StorageError(f"the replay differs from the recorded run: {divergence}")
        return Result(stdout, stderr, status)


@functools.cache
def shared_engine() -> Engine:
    return Engine()
