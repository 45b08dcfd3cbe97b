"""Worker threads, a loop for async tools under a sync run, and the queue for a sandbox."""

from __future__ import annotations

import _thread
import contextlib
import os
import sys
import threading
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar, copy_context
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, TypeVar

from ._errors import BusyError

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Event

_T = TypeVar("_T")
_IDLE_SECONDS = 10


class _Workers:
    """As many threads as there are jobs. They are daemons, so a tool that hangs cannot keep the process alive."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._jobs: SimpleQueue[Callable[[], object]] = SimpleQueue()
        self._lock = threading.Lock()
        # Negative when jobs wait for a busy thread, because the system would give no more.
        self._idle = 0
        self._wanted = 0
        self._loop: AbstractEventLoop | None = None

    def submit(self, job: Callable[[], object]) -> None:
        with self._lock:
            if self._idle > 0:
                self._idle -= 1
            else:
                if not self._wanted:
                    # `threading` would wait for the thread to begin, and the caller may be an event loop.
                    _thread.start_new_thread(self._work, ())
                self._wanted += 1
            self._jobs.put(job)

    def _start_next(self) -> None:
        """Each new thread starts one more, so a burst of jobs begins no faster than the cores can take it."""
        with self._lock:
            self._wanted -= 1
            try:
                if self._wanted:
                    _thread.start_new_thread(self._work, ())
            except RuntimeError:
                self._idle, self._wanted = self._idle - self._wanted, 0

    def _work(self) -> None:
        self._start_next()
        while True:
            try:
                job = self._jobs.get(timeout=_IDLE_SECONDS)
            except Empty:
                with self._lock:
                    if self._idle > 0:
                        self._idle -= 1
                        return
                continue
            job()
            del job
            with self._lock:
                self._idle += 1

    def loop(self) -> AbstractEventLoop:
        """One for the process, since clients such as connection pools stay tied to the loop that first used them."""
        import asyncio

        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="wardian-loop", daemon=True).start()
            return self._loop


workers = _Workers()
_process = os.getpid()


def _after_fork() -> None:
    global _process
    _process = os.getpid()
    workers.forget()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)

# The turns whose runs called the code that is running now.
callers: ContextVar[tuple[Turn, ...]] = ContextVar("wardian_callers", default=())


def notify(loop: AbstractEventLoop, event: Event) -> None:
    with contextlib.suppress(RuntimeError):  # The loop has been closed.
        loop.call_soon_threadsafe(event.set)


async def in_thread(function: Callable[..., _T], *arguments: object) -> _T:
    """Like `asyncio.to_thread`, whose few threads one tenant's waiting could use up."""
    import asyncio
    from concurrent.futures import Future

    result: Future[_T] = Future()
    context = copy_context()

    def work() -> None:
        # It is done even if the task has been cancelled, since it may be what lets a lock go.
        is_awaited = result.set_running_or_notify_cancel()
        try:
            value = context.run(function, *arguments)
        except BaseException as error:
            if is_awaited:
                result.set_exception(error)
        else:
            if is_awaited:
                result.set_result(value)

    workers.submit(work)
    return await asyncio.wrap_future(result)


def running_loop() -> AbstractEventLoop | None:
    return sys.modules["asyncio"]._get_running_loop() if "asyncio" in sys.modules else None


class Turn:
    """One use of a sandbox. An async one needs its `loop` to keep running."""

    __slots__ = ("begin", "loop", "process", "thread")

    def __init__(self, loop: AbstractEventLoop | None = None) -> None:
        self.loop, self.process, self.thread = loop, _process, threading.get_ident()
        self.begin: Callable[[], object] | None = None


class Turns:
    """Lets a sandbox's users in one at a time, in order of arrival. As a context manager, it waits for a turn."""

    __slots__ = ("__weakref__", "_lock", "_queue")

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._queue: deque[Turn] = deque()

    @property
    def is_taken(self) -> bool:
        return bool(self._queue)

    def join(self, turn: Turn, begin: Callable[[], object]) -> bool:
        """Whether it is this one's turn now. If not, `begin` is called when it is."""
        with self._lock:
            if self._queue:
                self._refuse_deadlock(turn)
                turn.begin = begin
            self._queue.append(turn)
            return turn.begin is None

    async def wait_async(self, turn: Turn) -> None:
        """The caller must `leave`, however this ends."""
        import asyncio

        loop, begun = asyncio.get_running_loop(), asyncio.Event()
        if not self.join(turn, lambda: notify(loop, begun)):
            await begun.wait()

    def _refuse_deadlock(self, turn: Turn) -> None:
        first = self._queue[0]
        if first in callers.get() or (first.loop is None and first.thread == turn.thread):
            raise BusyError("a tool or callback cannot use the sandbox that called it; use another, or a fork")
        if first.process != turn.process:
            raise BusyError("the sandbox was in use when this process was forked")
        blocked = None if turn.loop else running_loop()
        if blocked and any(earlier.loop is blocked for earlier in self._queue):
            raise BusyError("this would block the event loop that an unfinished run_async needs; await that first")

    def leave(self, turn: Turn) -> None:
        with self._lock:
            if turn not in self._queue:
                return
            was_first = self._queue[0] is turn
            self._queue.remove(turn)
            if was_first and self._queue and self._queue[0].begin:
                self._queue[0].begin()

    def __enter__(self) -> Turn:
        turn = Turn()
        try:
            with self._lock:
                if not self._queue:
                    self._queue.append(turn)
                    return turn
            gate = threading.Lock()
            gate.acquire()
            if not self.join(turn, gate.release):
                gate.acquire()
        except BaseException:
            self.leave(turn)
            raise
        return turn

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._queue.popleft()
            if self._queue and self._queue[0].begin:
                self._queue[0].begin()
