"""What can go wrong for the embedder. Whatever a script does wrong is in its `Result`."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path


class Error(Exception):
    """The base of Wardian's exceptions. A failure on a file is an `OSError` instead."""


class ConfigError(Error, ValueError):
    """A tool, grant, limit, manifest or other setting cannot be applied."""


class ConflictError(ConfigError):
    """An overlay's changes to `paths` cannot be merged with the host's. Nothing was applied."""

    def __init__(self, message: str, paths: list[Path]) -> None:
        super().__init__(message, paths)
        self.paths = paths

    def __str__(self) -> str:
        return str(self.args[0])


class TokenError(Error, ValueError):
    """A token or key is malformed, altered, untrusted or expired."""


class EngineError(Error):
    """The guest could not be started, or the engine has as many live sandboxes as it may."""


class StorageError(Error):
    """A snapshot, recording, audit log, ledger or stored session is refused or cannot be reached."""


class WaitingError(Error):
    """A run waits for approval and must be answered first, or what was answered is not waiting."""


class BusyError(Error, RuntimeError):
    """The sandbox is in use, and waiting for it could never end."""


class ClosedError(Error, RuntimeError):
    """The sandbox has been closed."""


class ToolError(Exception):
    """Raise it in a tool to give the script exactly this message."""


class OutcomeUnknownError(ToolError):
    """Raise it in a tool that cannot tell whether its effect happened."""
