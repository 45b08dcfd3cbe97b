"""A sandbox for the bash, JavaScript and Python that AI agents write.

with wardian.Sandbox(tools=[refund], allow=[wardian.Allow("refund", where={"amount": "<=100"})]) as box:
    print(box.run("tool refund --amount 40 | jq .id").stdout)
"""

from typing import TYPE_CHECKING, Any

from . import _native
from ._commands import Command, CommandOutput, Program
from ._conversations import Conversations
from ._driver import current_call
from ._engine import Engine
from ._errors import (
    BusyError,
    ClosedError,
    ConfigError,
    ConflictError,
    EngineError,
    Error,
    OutcomeUnknownError,
    StorageError,
    TokenError,
    ToolError,
    WaitingError,
)
from ._file_system import Entry, FileSystem
from ._grants import Allow, Decision, Ledger, Policy, SecretKey, Token
from ._native import Cancel, Manifest, MemoryLedger
from ._overlay import Overlay
from ._results import Approval, Call, Change, Effect, Finding, HeldLabel, Report, Result, Usage
from ._sandbox import Sandbox
from ._settings import Alert, Audit, Label, Limits, Mount, Net, Python, System
from ._store import Backend, SessionInfo, Store, Transaction
from ._tool import Tool

if TYPE_CHECKING:
    from .amla import create_sandbox_tool
else:

    def __getattr__(name: str) -> Any:
        # On first use, so that those who do not need the Amla layer do not wait for it.
        if name == "create_sandbox_tool":
            from .amla import create_sandbox_tool

            return create_sandbox_tool
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


__version__ = _native.VERSION

__all__ = [
    "Alert", "Allow", "Approval", "Audit", "Backend", "BusyError", "Call", "Cancel", "Change", "ClosedError", "Command",
    "CommandOutput", "ConfigError", "ConflictError", "Conversations", "Decision", "Effect", "Engine", "EngineError",
    "Entry", "Error", "FileSystem", "Finding", "HeldLabel", "Label", "Ledger", "Limits", "Manifest", "MemoryLedger",
    "Mount", "Net", "OutcomeUnknownError", "Overlay", "Policy", "Program", "Python", "Report", "Result", "Sandbox",
    "SecretKey", "SessionInfo", "StorageError", "Store", "System", "Token", "TokenError", "Tool", "ToolError",
    "Transaction", "Usage", "WaitingError", "create_sandbox_tool", "current_call",
]  # fmt: skip
