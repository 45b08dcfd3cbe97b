"""Where an adapter's calls run: in one sandbox, in a fork of it for each conversation, or in a stored session."""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass, replace
from weakref import WeakValueDictionary

from ._conversations import Conversations
from ._errors import ConfigError
from ._sandbox import Sandbox
from ._threads import in_thread

# Opening happens on threads, which would shuffle the calls that a model made in one turn.
_QUEUES = WeakValueDictionary[tuple[int, int, str | None], asyncio.Lock]()


class NoConversationError(RuntimeError):
    """The embedder's fault, so it is not a `ConfigError`, which adapters pass on to the model."""


@dataclass(frozen=True)
class Place:
    source: Sandbox | Conversations
    shared: bool = False
    conversation: str | None = None

    def __post_init__(self) -> None:
        if self.shared and isinstance(self.source, Conversations):
            raise ConfigError("conversations are never shared; give one stored session instead")

    @property
    def specimen(self) -> Sandbox:
        """It has the tools and grants that every conversation's sandbox has."""
        return self.source._specimen if isinstance(self.source, Conversations) else self.source

    @property
    def may_ask(self) -> bool:
        with self.specimen._turns:
            return self.specimen._native.may_ask()

    def at(self, conversation: str | None) -> Place:
        """One that has its conversation keeps it."""
        if conversation is None or self.shared or self.conversation is not None:
            return self
        if isinstance(self.source, Sandbox) and self.source._native.is_stored:
            self.source._forks.claim(self.source, str(conversation))
        return replace(self, conversation=str(conversation))

    def in_memory(self) -> Sandbox:
        if isinstance(self.source, Conversations):
            raise ConfigError("a stored conversation is open only during a call; use `conversations.open(id)`")
        return self.source._forks.sandbox(self.source, self.conversation)

    def _named(self) -> str:
        if self.conversation is None:
            raise NoConversationError("the framework names no conversation; set its thread, group or conversation id")
        return self.conversation

    @contextlib.contextmanager
    def open(self) -> Iterator[Sandbox]:
        if isinstance(self.source, Conversations):
            with self.source.open(self._named()) as sandbox:
                yield sandbox
        else:
            yield self.in_memory()

    @contextlib.asynccontextmanager
    async def open_async(self) -> AsyncIterator[Sandbox]:
        async with contextlib.AsyncExitStack() as stack:
            key = (id(asyncio.get_running_loop()), id(self.source), self.conversation)
            async with _QUEUES.setdefault(key, asyncio.Lock()):
                if isinstance(self.source, Conversations):
                    sandbox = await stack.enter_async_context(self.source.open_async(self._named()))
                else:
                    sandbox = await in_thread(self.in_memory)
            yield sandbox
