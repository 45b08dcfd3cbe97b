"""A stored sandbox for each of a tenant's conversations."""

from __future__ import annotations

import contextlib
import functools
import os
from collections.abc import AsyncIterator, Iterator
from typing import TYPE_CHECKING

from . import _native
from ._errors import ConfigError
from ._sandbox import Sandbox
from ._settings import Options, Setup
from ._threads import Turn, Turns, in_thread

if TYPE_CHECKING:
    from ._store import Store


class Conversations:
    """Made by `Store.conversations`. All spend from the tenant's stored budgets, and share nothing else.

    Every adapter takes one in place of a sandbox. Uses of one conversation take turns, in this process or any other.
    """

    def __init__(self, store: Store, tenant: str, options: Options) -> None:
        if taken := options.keys() & {"ledger", "label_scope"}:
            raise ConfigError(f"conversations take no {min(taken)}: the store keeps their budgets and labels")
        if isinstance(manifest := options.get("manifest"), (str, os.PathLike)):
            options = {**options, "manifest": _native.Manifest(manifest)}
        self.tenant, self._store, self._setup = tenant, store, Setup(options)
        self._builder = self._setup.builder()

    @functools.cached_property
    def _specimen(self) -> Sandbox:
        """It never runs, and says what any of them has."""
        return Sandbox.__new__(Sandbox)._adopt(self._builder.build(), self._setup)

    def session_name(self, conversation: str) -> str:
        """Its name in the store, for `Store.remove` and the `wardian session` commands."""
        return self._store._native.for_conversation(self.tenant, conversation, self._builder)[0]

    def _open(self, conversation: str) -> Sandbox:
        name, builder = self._store._native.for_conversation(self.tenant, conversation, self._builder)
        return Sandbox.__new__(Sandbox)._adopt(self._store._native.session(name, builder, True), self._setup)

    def _turns(self, conversation: str) -> Turns:
        return self._store._turns_for(self.session_name(conversation))

    @contextlib.contextmanager
    def open(self, conversation: str) -> Iterator[Sandbox]:
        """Its sandbox, which is saved after each run and closed at the end of the block."""
        with self._turns(conversation), self._open(conversation) as sandbox:
            yield sandbox

    @contextlib.asynccontextmanager
    async def open_async(self, conversation: str) -> AsyncIterator[Sandbox]:
        """Like `open`, without blocking the loop."""
        import asyncio

        turns, turn = self._turns(conversation), Turn(asyncio.get_running_loop())
        try:
            await turns.wait_async(turn)
            sandbox = await in_thread(self._open, conversation)
            try:
                yield sandbox
            finally:
                await in_thread(sandbox.close)
        finally:
            turns.leave(turn)
