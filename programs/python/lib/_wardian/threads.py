"""Threads that take turns: one runs until it waits for a lock, a sleep, a child or a selector.

A thread that waits is set aside (`src/threads.c` says how), and goes back to whoever ran it. The main thread cannot be
set aside, nor can one that waits below a C function, such as in the `__enter__` of a `with`. Those run the others
themselves, on top of their own stack, until their wait is over.
"""

import functools
import itertools
import select
import time
from collections import deque
from collections.abc import Callable
from types import MethodType
from typing import Any

import _wardian_native as native

# How often a wait for something outside this process is looked at, while other threads wait too.
POLL_INTERVAL = 0.001

sleep_alone = time.sleep
_idents = itertools.count(1 << 16)


class Wait:
    def __init__(self, is_over: Callable[[], object], timeout: float | None, is_outside: bool) -> None:
        self.is_over, self.is_outside = is_over, is_outside
        self.deadline = None if timeout is None else time.monotonic() + timeout

    def has_timed_out(self) -> bool:
        return self.deadline is not None and time.monotonic() >= self.deadline


class Handle:
    """What `threading` holds of a thread."""

    def __init__(self) -> None:
        self.ident, self.is_daemon, self._is_done = 0, True, False
        self.state: object = None
        self.wait: Wait | None = None
        self.next_step: Callable[[], object] = _resume

    def is_done(self) -> bool:
        """Gives the others a turn, since a script may ask this in a loop."""
        return self._is_done or (self in others and wait_until(self._has_ended, 0))

    def _has_ended(self) -> bool:
        return self._is_done

    def _set_done(self) -> None:
        self._is_done = True

    def join(self, timeout: float | None = None) -> None:
        wait_until(self._has_ended, timeout)


# The threads that are new or set aside, in the order of their turns; and those that are on the native stack.
others: deque[Handle] = deque()
_running: list[Handle] = []
# A signal's handler could end any wait.
handled_signals: set[int] = set()
# What to do when each of these descriptors can be read.
watched: dict[int, Callable[[int], None]] = {}


def _pause() -> bool:
    return native.detach()


def _resume() -> bool:
    return native.attach()


def start(function: Callable[[], object], handle: Handle | None = None, daemon: bool = True) -> Handle:
    def begin() -> None:
        function()

    handle = handle or Handle()
    handle.ident, handle.is_daemon, handle.next_step = next(_idents), daemon, begin
    handle.state = native.new_thread(handle.ident)
    others.append(handle)
    return handle


def unwrapped(function: Any, args: Any, keywords: Any) -> tuple[Any, tuple[Any, ...], dict[str, Any]]:
    """The same call, of a plain function where there is one, since `f(*args)` of anything else goes through C."""
    while True:
        if type(function) is MethodType:
            function, args = function.__func__, (function.__self__, *args)
        elif type(function) is functools.partial:
            function, args, keywords = function.func, (*function.args, *args), {**function.keywords, **keywords}
        else:
            return function, args, keywords


def _run_next() -> bool:
    """Gives a turn to the first thread that can use one, and says whether there was one."""
    for _ in range(len(others)):
        thread = others.popleft()
        if thread.wait is None or thread.wait.has_timed_out() or thread.wait.is_over():
            break
        others.append(thread)
    else:
        return False
    step, thread.next_step = thread.next_step, _resume
    _running.append(thread)
    has_ended = True
    try:
        has_ended = native.run_in(thread.state, step)
    finally:
        _running.pop()
        if has_ended:
            thread.state = None
            thread._set_done()
        else:
            others.append(thread)
    return True


def _idle(own: Wait) -> None:
    waits = [own, *(thread.wait for thread in others if thread.wait)]
    naps = [wait.deadline - time.monotonic() for wait in waits if wait.deadline is not None]
    if any(wait.is_outside for wait in waits) or handled_signals:
        naps.append(POLL_INTERVAL)
    if watched:
        for descriptor in select.select(list(watched), [], [], max(0, min(naps)) if naps else None)[0]:
            watched[descriptor](descriptor)
        return
    if not naps:
        why = "; a thread that waits inside `with`, or a call from C, holds up the one that started it" * bool(_running)
        raise RuntimeError(f"deadlock: every thread is waiting for another{why}")
    sleep_alone(max(0, min(naps)))


def wait_until(is_over: Callable[[], object], timeout: float | None = None, is_outside: bool = False) -> bool:
    """Gives the others a turn, and more until `is_over()`. False if the time ran out first."""
    wait = Wait(is_over, timeout, is_outside)
    while True:
        if _running:
            _running[-1].wait = wait
        has_moved = _pause() or _run_next()
        if is_over():
            return True
        if wait.has_timed_out():
            return False
        if not has_moved:
            _idle(wait)


def is_alone() -> bool:
    return not others and not _running


def join_all() -> None:
    if others:
        wait_until(lambda: all(thread.is_daemon for thread in others))


def sleep(seconds: float, /) -> None:
    """Delay execution for a given number of seconds."""
    if is_alone() or not seconds >= 0:
        sleep_alone(seconds)
    else:
        wait_until(bool, seconds)


class Lock:
    """A lock whose waiter gives its turn to the other threads."""

    __slots__ = ("__weakref__", "_is_locked")

    def __init__(self) -> None:
        self._is_locked = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if timeout != -1 and (not blocking or timeout < 0):
            raise ValueError(
                "timeout value must be non-negative" if blocking else "can't specify a timeout for a non-blocking call"
            )
        if self._is_locked and not (blocking and wait_until(self._is_free, None if timeout == -1 else timeout)):
            return False
        self._is_locked = True
        return True

    def release(self) -> None:
        if not self._is_locked:
            raise RuntimeError("release unlocked lock")
        self._is_locked = False

    def locked(self) -> bool:
        return self._is_locked

    def _is_free(self) -> bool:
        return not self._is_locked

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        self._is_locked = False

    def __reduce__(self) -> str:
        raise TypeError("cannot pickle '_thread.lock' object")

    def __repr__(self) -> str:
        return f"<{'locked' if self._is_locked else 'unlocked'} _thread.lock object at {id(self):#x}>"
