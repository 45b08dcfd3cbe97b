"""The compiled guest, and the memory that sandboxes are made from."""

from __future__ import annotations

import functools
import os
import sys
from datetime import timedelta

from . import _native
from ._errors import StorageError
from ._results import Result

PACKAGE = os.path.dirname(os.path.abspath(__file__))


def own_command() -> list[str]:
    """Starts the `wardian` command from this very package, with no help from the environment."""
    start = "import sys; sys.path.append(sys.argv.pop(1)); from wardian.__main__ import main; main()"
    return [sys.executable, "-I", "-S", "-c", start, os.path.dirname(PACKAGE)]


class Engine:
    """Costly to make, so share one. A sandbox that is given none uses a default for the whole process.

    Args:
        max_sandboxes: How many sandboxes may hold memory at once.
        cache_directory: Where the guest is kept once compiled, if the package has none for this CPU.
        reclaim_idle: Hibernate each sandbox that has not been used for this many seconds.
        jail: Run each sandbox's guest in a process of its own, confined by Landlock and seccomp.
    """

    def __init__(
        self,
        *,
        max_sandboxes: int = 10_000,
        cache_directory: str | os.PathLike[str] | None = None,
        reclaim_idle: float | None = None,
        jail: bool = False,
    ) -> None:
        idle = None if reclaim_idle is None else timedelta(seconds=reclaim_idle)
        worker = [*own_command(), "jail-worker"] if jail else None
        self._native = _native.Engine(PACKAGE, max_sandboxes, cache_directory, idle, worker)

    @property
    def live_sandboxes(self) -> int:
        """How many sandboxes hold memory now."""
        return self._native.live_sandboxes()

    def replay(self, recording: bytes) -> Result:
        """Runs again what `run(record=...)` wrote, repeating no effect. Only the output and status are filled in."""
        stdout, stderr, status, divergence = self._native.replay(recording)
        if divergence is not None:
            raise StorageError(f"the replay differs from the recorded run: {divergence}")
        return Result(stdout, stderr, status)


@functools.cache
def shared_engine() -> Engine:
    return Engine()
