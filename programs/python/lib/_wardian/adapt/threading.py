"""Puts `threading` on threads that take turns."""

from typing import Any

from _wardian import threads


def run(self: Any) -> None:
    """Method representing the thread's activity."""
    try:
        if self._target is not None:
            function, args, keywords = threads.unwrapped(self._target, self._args, self._kwargs)
            function(*args, **keywords)
    finally:
        del self._target, self._args, self._kwargs


def adapt(module: Any) -> None:
    module.Lock = module._LockType = module._allocate_lock = threads.Lock
    module._CRLock = None
    module._ThreadHandle = threads.Handle
    module._start_joinable_thread = threads.start
    module._thread_shutdown = threads.join_all
    module.Thread.run = run
    # It was made with the C module's locks, which cannot wait.
    module._main_thread._handle = threads.Handle()
