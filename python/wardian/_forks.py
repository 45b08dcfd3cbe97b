"""A sandbox for each conversation, so that one user's files never reach another."""

from __future__ import annotations

import contextlib
import threading
from collections import OrderedDict
from typing import TYPE_CHECKING

from ._errors import ConfigError, Error

if TYPE_CHECKING:
    from ._sandbox import Sandbox

# The most recently used keep their memory and their slot in the engine.
_AWAKE = 32
# Nothing says when a conversation is over, so past this many the least recently used is dropped.
_KEPT = 4096


def _fork_for(origin: Sandbox, conversation: str) -> Sandbox:
    """What one conversation reads must not label the others. Its own labels outlast this fork, in the ledger."""
    fork = origin.fork()
    fork._native.move_to_label_scope(f"{origin._setup.options.get('label_scope', '')}/conversation {conversation}")
    return fork


class Forks:
    """The forks of one sandbox, which holds this and so is not held by it."""

    def __init__(self) -> None:
        # `forget` may be called by the garbage collector, on a thread that has the lock.
        self._lock = threading.RLock()
        self._forks: OrderedDict[str, Sandbox] = OrderedDict()
        self._awake: OrderedDict[str, None] = OrderedDict()
        self._owner: str | None = None

    def sandbox(self, origin: Sandbox, conversation: str | None) -> Sandbox:
        """It may wait for a run of `origin` to end, so keep it off an event loop."""
        if conversation is None:
            return origin
        if origin._native.is_stored:
            return self.claim(origin, conversation)
        found = self._forks.get(conversation) or _fork_for(origin, conversation)
        with self._lock:
            found = self._forks.setdefault(conversation, found)
            self._forks.move_to_end(conversation)
            self._awake[conversation] = None
            self._awake.move_to_end(conversation)
            idle = self._forks.get(self._awake.popitem(last=False)[0]) if len(self._awake) > _AWAKE else None
            if len(self._forks) > _KEPT:
                self._forks.popitem(last=False)
        if idle and not idle._turns.is_taken:
            with contextlib.suppress(Error):
                idle.hibernate()
        return found

    def claim(self, session: Sandbox, conversation: str) -> Sandbox:
        """A fork of a stored session would not be saved."""
        with self._lock:
            if self._owner not in (None, conversation):
                raise ConfigError("this stored session belongs to another conversation; open a session for each")
            self._owner = conversation
        return session

    def forget(self, conversation: str) -> None:
        with self._lock:
            self._awake.pop(conversation, None)
            self._forks.pop(conversation, None)

    def clear(self) -> None:
        with self._lock:
            self._awake.clear()
            self._forks.clear()
            self._owner = None
