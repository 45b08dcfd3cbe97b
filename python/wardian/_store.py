"""Sandboxes that outlive a process."""

from __future__ import annotations

import os
import threading
import weakref
from collections.abc import Callable
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, Protocol

from . import _native
from ._conversations import Conversations
from ._grants import settings_json
from ._results import Approval, Call, read_call
from ._sandbox import Sandbox
from ._settings import Options, Setup
from ._threads import Turns, running_loop

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SessionInfo(NamedTuple):
    """What a store has for one session: when it was saved, its size in bytes, and its unanswered calls."""

    name: str
    saved: float
    size: int
    waiting: list[Call]


class Transaction(Protocol):
    """One serialisable transaction on a map from text to bytes."""

    def get(self, key: str) -> bytes | None: ...

    def set(self, key: str, value: bytes | None) -> None:
        """With `None`, it deletes the key."""

    def keys(self, prefix: str) -> list[str]:
        """Those that start with `prefix`, in byte order."""

    def commit(self) -> bool:
        """It must survive a loss of power. False after a conflict, and the work is then done again."""

    def rollback(self) -> None: ...


class Backend(Protocol):
    """A database of your own, for `Store.on`. Calls come on any thread."""

    def begin(self) -> Transaction: ...

    def claim(self, name: str) -> Callable[[], object] | None:
        """Takes a lock until the result is called or the process ends, or gives `None` at once if another has it."""


# The sessions that the running code has opened. To wait for one of those would be to wait for itself.
_opened: ContextVar[tuple[tuple[str, weakref.ref[Sandbox]], ...]] = ContextVar("wardian_sessions", default=())


class Store:
    """Named sessions with their spending, in a SQLite file. The default is the one that the command line uses."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._adopt(_native.Store(path))

    def _adopt(self, native: _native.Store) -> Store:
        self._native, self._lock = native, threading.Lock()
        self._turns: weakref.WeakValueDictionary[str, Turns] = weakref.WeakValueDictionary()
        return self

    @classmethod
    def postgres(cls, url: str) -> Store:
        """A store that many machines can share. `url` is a connection string as libpq has them."""
        return cls.__new__(cls)._adopt(_native.Store.postgres(url))

    @classmethod
    def on(cls, backend: Backend) -> Store:
        """A store on a database of your own."""
        return cls.__new__(cls)._adopt(_native.Store.on(backend))

    def session(self, name: str, **options: Unpack[Options]) -> Sandbox:
        """Continues a session, or starts it. It is saved after each run or change, and is locked until closed.

        It waits while another thread or process has it. On an event loop that raises `BusyError`; use `conversations`.
        """
        setup = Setup(options)
        held = tuple((it, ref) for it, ref in _opened.get() if (box := ref()) and not box._is_closed)
        waits = running_loop() is None and all(it != name for it, _ in held)
        sandbox = Sandbox.__new__(Sandbox)._adopt(self._native.session(name, setup.builder(), waits), setup)
        _opened.set((*held, (name, weakref.ref(sandbox))))
        return sandbox

    def conversations(self, tenant: str, **options: Unpack[Options]) -> Conversations:
        """A stored sandbox for each of a tenant's conversations, all under one set of budgets."""
        return Conversations(self, tenant, options)

    def _turns_for(self, name: str) -> Turns:
        with self._lock:
            return self._turns.setdefault(name, Turns())

    def sessions(self) -> list[SessionInfo]:
        """Every session, in order of name."""
        return [SessionInfo(*found[:3], [read_call(call) for call in found[3]]) for found in self._native.sessions()]

    def fork(self, name: str, new_name: str) -> None:
        """Copies a session. The two share their stored data and their budgets."""
        self._native.fork(name, new_name)

    def remove(self, name: str) -> None:
        self._native.remove(name)

    def expire(self, idle: float) -> list[str]:
        """Deletes the sessions that have not been saved for `idle` seconds and are not open, and names them."""
        return self._native.expire(idle)

    def answer(
        self, name: str, call: Call | str, *, approved: bool, by: str | None = None, reason: str | None = None
    ) -> None:
        """Records the answer to a waiting call, for whichever process resumes the session."""
        self._native.answer(
            name, call if isinstance(call, str) else call.id, settings_json(Approval(approved, by, reason))
        )
