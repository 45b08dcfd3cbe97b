"""Puts `threading` on threads that take turns."""

from typing import Any

import _wardian_native
from _wardian import process_calls, thread_reads, threads


def run(self: Any) -> None:
    """Method representing the thread's activity."""
    try:
        if self._target is not None:
            function, args, keywords = threads.unwrapped(self._target, self._args, self._kwargs)
            function(*args, **keywords)
    finally:
        del self._target, self._args, self._kwargs


def start(bootstrap: Any, handle: threads.Handle, daemon: bool) -> None:
    _wardian_native.set_reader(thread_reads.read)
    threads.start(bootstrap, handle, daemon)
    # It is likely to read from a child, and would hold up its starter. So its first turn comes when that next waits.
    if process_calls.children:
        bootstrap.__self__._ident = handle.ident
        bootstrap.__self__._started.set()


def adapt(module: Any) -> None:
    module.Lock = module._LockType = module._allocate_lock = threads.Lock
    module._CRLock = None
    module._ThreadHandle = threads.Handle
    module._start_joinable_thread = start
    module._thread_shutdown = threads.join_all
    module.Thread.run = run
    # It was made with the C module's locks, which cannot wait.
    module._main_thread._handle = threads.Handle()
