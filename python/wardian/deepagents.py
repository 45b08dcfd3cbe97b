"""A sandbox backend for LangChain's Deep Agents."""

from __future__ import annotations

import json
import shlex
from typing import Any

from deepagents.backends.protocol import ExecuteResponse, FileDownloadResponse, FileUploadResponse
from deepagents.backends.sandbox import BaseSandbox
from langgraph.config import get_config

from . import Conversations, Sandbox
from ._langchain import current_thread
from ._langgraph import CheckpointedRuns
from ._places import Place
from ._threads import in_thread

__all__ = ["WardianBackend"]

_FILE_ERRORS = {
    FileNotFoundError: "file_not_found",
    PermissionError: "permission_denied",
    IsADirectoryError: "is_directory",
    NotADirectoryError: "invalid_path",
}


def _is_in_graph() -> bool:
    try:
        return "thread_id" in get_config().get("configurable", {})
    except RuntimeError:
        return False


def _pack(_: Sandbox, stdout: str, stderr: str, status: int) -> str:
    return json.dumps([stdout + stderr, status])


def _own_shell(command: str) -> str:
    """Deep Agents expects each command to start afresh, and its own file tools depend on that."""
    return f"bash -c {shlex.quote(command)}"


class WardianBackend(BaseSandbox):  # type: ignore[misc]
    """For `create_deep_agent(backend=...)`. Each thread has its own sandbox, and a call under `ask` is an `interrupt`.

    The arguments are those of `RunTool` and its `for_langgraph`.
    """

    def __init__(
        self, sandbox: Sandbox | Conversations, *, shared: bool = False, accept_new_ledger: bool = False
    ) -> None:
        self._place, self._accept_new_ledger = Place(sandbox, shared), accept_new_ledger
        self._may_ask = self._place.may_ask

    @property
    def id(self) -> str:
        return self._place.specimen.id

    def _here(self) -> Place:
        return self._place.at(current_thread())

    def _in_graph(self) -> CheckpointedRuns | None:
        is_needed = self._may_ask and _is_in_graph()
        return CheckpointedRuns(self._here(), _pack, self._accept_new_ledger) if is_needed else None

    def execute(self, command: str, *, timeout: int | None = None) -> Any:
        if runs := self._in_graph():
            return ExecuteResponse(*json.loads(runs(_own_shell(command), "sh", timeout or None)))
        with self._here().open() as sandbox:
            result = sandbox.run(_own_shell(command), timeout=timeout or None)
        return ExecuteResponse(result.stdout + result.stderr, result.status)

    async def aexecute(self, command: str, *, timeout: int | None = None) -> Any:
        if runs := self._in_graph():
            return ExecuteResponse(*json.loads(await runs.call_async(_own_shell(command), "sh", timeout or None)))
        return await in_thread(lambda: self.execute(command, timeout=timeout))

    def upload_files(self, files: list[tuple[str, bytes]]) -> list[Any]:
        with self._here().open() as sandbox:
            return [FileUploadResponse(path, _attempt(sandbox.write_file, path, data)[1]) for path, data in files]

    def download_files(self, paths: list[str]) -> list[Any]:
        with self._here().open() as sandbox:
            return [FileDownloadResponse(path, *_attempt(sandbox.read_file, path)) for path in paths]


def _attempt(operation: Any, path: str, *rest: bytes) -> tuple[bytes | None, str | None]:
    """Its result, or else its error in Deep Agents' words."""
    if not path.startswith("/"):
        return None, "invalid_path"
    try:
        return operation(path, *rest), None
    except OSError as error:
        return None, _FILE_ERRORS.get(type(error), str(error))
