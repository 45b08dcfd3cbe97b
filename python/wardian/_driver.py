"""Drives one run, and serves its tool calls, approvals and output."""

from __future__ import annotations

import codecs
import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable, Sequence
from contextvars import ContextVar, copy_context
from typing import TYPE_CHECKING, Any

from . import _native
from ._errors import OutcomeUnknownError, ToolError
from ._results import Call, Result, as_answer, read_call, read_result
from ._threads import Turn, callers, workers

if TYPE_CHECKING:
    from concurrent.futures import Future

    from ._native import _Call, _Outcome
    from ._settings import Setup

OnOutput = Callable[[str], object]
# A value and `None`; or a message and the outcome of the call.
Answer = tuple[object, str | None]

_current_call: ContextVar[_Call] = ContextVar("wardian_call")


def current_call() -> Call:
    """Inside a tool, the call that it is serving. Raises `LookupError` elsewhere."""
    return read_call(_current_call.get())


def _failure(error: BaseException) -> Answer:
    message = str(error) if isinstance(error, ToolError) else f"{type(error).__name__}: {error}".removesuffix(": ")
    return message.encode(errors="replace").decode(), "outcome unknown" if _was_cut_short(error) else "failed"


def _was_cut_short(error: BaseException) -> bool:
    """Whether the handler was cancelled, or lost touch with what it called. Its effect may then have happened."""
    if isinstance(error, OutcomeUnknownError) or not isinstance(error, Exception):
        return True
    # HTTP clients and database drivers have classes of their own for these.
    names = " ".join(kind.__name__ for kind in type(error).__mro__)
    is_lost = any(word in names for word in ("Timeout", "Cancelled", "ConnectionError"))
    return is_lost and not isinstance(error, (ToolError, ConnectionRefusedError))


class _Stream:
    """Gives text to a callback, and keeps the bytes for the result."""

    def __init__(self, callback: OnOutput) -> None:
        self.callback = callback
        self.pieces: list[bytes] = []
        self.decoder = codecs.getincrementaldecoder("utf-8")("replace")


class Driver:
    """Made on the caller's thread, whose context variables all callbacks then see."""

    def __init__(
        self, run: _native.Run, setup: Setup, turn: Turn, on_stdout: OnOutput | None, on_stderr: OnOutput | None
    ) -> None:
        self.run, self._setup, self._loop = run, setup, turn.loop
        self._context = copy_context()
        self._context.run(callers.set, (*callers.get(), turn))
        self._streams = {number: _Stream(it) for number, it in ((1, on_stdout), (2, on_stderr)) if it}
        self._tasks: set[Future[Any]] = set()
        self._is_over = False
        self._callback_error: BaseException | None = None

    def finish(
        self, messages: Sequence[_native.Call | tuple[int, bytes]] = (), outcome: _Outcome | None = None
    ) -> Result:
        """Blocks until the run is over, going on from what `advance` last gave.

        Any exception, such as `KeyboardInterrupt`, stops the run first.
        """
        try:
            while True:
                for message in messages:
                    if isinstance(message, tuple):
                        self._show(self._streams[message[0]], message[1])
                    else:
                        self._serve(message)
                if outcome is not None:
                    break
                messages, outcome = self.run.advance(self._loop is None)
            for stream in self._streams.values():
                self._show(stream, b"", is_last=True)
        except BaseException:
            self.run.abandon()
            raise
        finally:
            self.cancel_tasks()
        if self._callback_error:
            raise self._callback_error
        result = read_result(outcome)
        for number, stream in self._streams.items():
            name = "stdout_bytes" if number == 1 else "stderr_bytes"
            setattr(result, name, b"".join(stream.pieces) + getattr(result, name))
        return result

    def cancel_tasks(self) -> None:
        self._is_over = True
        for task in list(self._tasks):
            with contextlib.suppress(RuntimeError):  # Its loop has been closed.
                task.cancel()

    def _show(self, stream: _Stream, data: bytes, *, is_last: bool = False) -> None:
        stream.pieces.append(data)
        if not (text := stream.decoder.decode(data, is_last)):
            return
        if self._loop:
            self._schedule(functools.partial(stream.callback, text)).result()
        elif inspect.isawaitable(shown := self._context.copy().run(stream.callback, text)):
            self._schedule(lambda: shown).result()

    def _serve(self, call: _native.Call) -> None:
        if call.index is None:
            return self._ask(call)
        tool = self._setup.tools[call.index]
        if tool._is_async or (tool.inline and self._loop):
            self._answer_later(call, functools.partial(self._call_handler, call))
        elif not tool.inline:
            workers.submit(functools.partial(self._serve_blocking, call))
        elif answer := self._try(call, Exception):
            call.answer(*answer)

    def _serve_blocking(self, first: _native.Call) -> None:
        call: _native.Call | None = first
        while call and (answer := self._try(call, BaseException)):
            call = call.answer_and_take_next(*answer)

    def _call_handler(self, call: _native.Call) -> Any:
        fields = call.fields()
        _current_call.set(fields)
        return self._setup.tools[call.index or 0].handler(fields[2])

    def _try(self, call: _native.Call, caught: type[BaseException]) -> Answer | None:
        """The handler's answer, or `None` if it gave an awaitable, which then answers by itself."""
        context = self._context.copy()
        try:
            value = context.run(self._call_handler, call)
            if not hasattr(value, "__await__"):
                return value, None
        except caught as error:
            return _failure(error)

        def resume() -> Any:
            _current_call.set(context[_current_call])
            return value

        self._answer_later(call, resume)
        return None

    def _answer_later(self, call: _native.Call, start: Callable[[], Any]) -> None:
        def answer(task: Future[Any]) -> None:
            try:
                call.answer(task.result(), None)
            except BaseException as error:
                call.answer(*_failure(error))

        self._schedule(start).add_done_callback(answer)

    def _ask(self, call: _native.Call) -> None:
        """The run's clock has stopped, and no tool call is in flight."""
        approve, asked = self._setup.on_approval, read_call(call.fields())
        assert approve

        def answer(task: Future[Any]) -> None:
            if task.cancelled() or task.exception():
                self._callback_error = None if task.cancelled() else task.exception()
                self.run.cancel()
            else:
                call.answer(as_answer(task.result()), None)

        if self._loop:
            self._schedule(functools.partial(approve, asked)).add_done_callback(answer)
        elif inspect.isawaitable(decision := self._context.copy().run(approve, asked)):
            self._schedule(lambda: decision).add_done_callback(answer)
        else:
            call.answer(as_answer(decision), None)

    def _schedule(self, start: Callable[[], Any | Awaitable[Any]]) -> Future[Any]:
        """Calls `start` on the loop, and awaits what it gives."""
        import asyncio

        async def call() -> Any:
            value = start()
            return await value if inspect.isawaitable(value) else value

        loop = self._loop or workers.loop()
        task = self._context.copy().run(asyncio.run_coroutine_threadsafe, call(), loop)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        if self._is_over:
            task.cancel()
        return task
