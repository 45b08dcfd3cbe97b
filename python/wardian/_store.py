"""Sandboxes that outlive a process."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, NamedTuple

from . import _native
from ._grants import settings_json
from ._results import Approval, Call, read_call
from ._sandbox import Sandbox
from ._settings import Options, Setup

if TYPE_CHECKING:
    from typing_extensions import Unpack


class SessionInfo(NamedTuple):
    """What a store has for one session: when it was saved, its size in bytes, and its unanswered calls."""

    name: str
    saved: float
    size: int
    waiting: list[Call]


class Store:
    """Named sessions with their spending, in a SQLite file. The default is the one that the command line uses."""

    def __init__(self, path: str | os.PathLike[str] | None = None) -> None:
        self._native = _native.Store(path)

    def session(self, name: str, **options: Unpack[Options]) -> Sandbox:
        """Continues a session, or starts it. It is saved after each run or change, and is locked until closed."""
        setup = Setup(options)
        return Sandbox.__new__(Sandbox)._adopt(self._native.session(name, setup.builder()), setup)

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
