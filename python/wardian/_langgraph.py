"""Runs that wait for approval in a LangGraph checkpoint.

LangGraph resumes by calling the tool again from its start, giving back what each finished task gave and the answer
to each interrupt. So every stretch of a run is a task, whose result has all that it takes to go on.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.func import task
from langgraph.types import interrupt

from . import Approval, ConfigError, Error, Result, Sandbox, WaitingError
from ._places import Place
from ._threads import in_thread


class _Progress(TypedDict, total=False):
    """A run that has ended has its `text`. One that waits has the rest."""

    script: list[str]
    text: str
    call: dict[str, Any]
    stdout: str
    stderr: str
    snapshot: bytes | None


def _require_own(progress: _Progress, script: list[str]) -> _Progress:
    if progress["script"] != script:
        raise Error(
            "LangGraph replayed this node's tool calls in another order; resume again, or give each call a node"
            " run of its own with `Send`, as `create_agent` does"
        )
    return progress


class CheckpointedRuns:
    """`render` makes the text of a run that is over from its sandbox, output, errors and status."""

    def __init__(self, place: Place, render: Callable[[Sandbox, str, str, int], str], accept_new_ledger: bool) -> None:
        self._place, self._render, self._accept_new_ledger = place, render, accept_new_ledger

    def __call__(self, code: str, lang: str = "sh", timeout: float | None = None) -> str:
        script = [code, lang]

        def advance(progress: _Progress, answer: object) -> _Progress:
            with self._place.open() as sandbox:
                try:
                    if "call" not in progress:
                        return self._after(sandbox, progress, sandbox.run(code, lang, timeout=timeout))
                    self._answer(sandbox, progress, answer)
                    return self._after(sandbox, progress, sandbox.resume())
                except (ConfigError, WaitingError) as error:
                    return self._refused(sandbox, progress, error)

        # A task too, so that calls which share a node do not share its count of tasks and interrupts.
        def run_script() -> _Progress:
            progress = _require_own(task(advance)({"script": script}, None).result(), script)
            while "call" in progress:
                progress = task(advance)(progress, interrupt(progress["call"])).result()
            return progress

        return _require_own(task(run_script)().result(), script)["text"]

    async def call_async(self, code: str, lang: str = "sh", timeout: float | None = None) -> str:
        script = [code, lang]

        async def advance(progress: _Progress, answer: object) -> _Progress:
            async with self._place.open_async() as sandbox:
                try:
                    if "call" not in progress:
                        result = await sandbox.run_async(code, lang, timeout=timeout)
                    else:
                        await in_thread(self._answer, sandbox, progress, answer)
                        result = await sandbox.resume_async()
                    return await in_thread(self._after, sandbox, progress, result)
                except (ConfigError, WaitingError) as error:
                    return await in_thread(self._refused, sandbox, progress, error)

        async def run_script() -> _Progress:
            progress = _require_own(await task(advance)({"script": script}, None), script)
            while "call" in progress:
                progress = await task(advance)(progress, interrupt(progress["call"]))
            return progress

        return _require_own(await task(run_script)(), script)["text"]

    def _answer(self, sandbox: Sandbox, progress: _Progress, answer: object) -> None:
        call, snapshot = progress["call"]["id"], progress["snapshot"]
        if snapshot and all(waiting.id != call for waiting in sandbox.waiting):
            sandbox._return_to(snapshot, self._accept_new_ledger)
        sandbox._answer(call, answer if isinstance(answer, Approval) else answer is True)

    def _after(self, sandbox: Sandbox, progress: _Progress, result: Result) -> _Progress:
        script = progress["script"]
        stdout, stderr = progress.get("stdout", "") + result.stdout, progress.get("stderr", "") + result.stderr
        if not result.waiting:
            return {"script": script, "text": self._render(sandbox, stdout, stderr, result.status)}
        call, snapshot = result.waiting[0]._as_data(), None if sandbox._native.is_stored else sandbox.snapshot()
        return {"script": script, "call": call, "stdout": stdout, "stderr": stderr, "snapshot": snapshot}

    def _refused(self, sandbox: Sandbox, progress: _Progress, error: Error) -> _Progress:
        if "call" in progress:
            # The model cannot mend the setup, and the checkpoint keeps the run for another try.
            raise error
        return {"script": progress["script"], "text": self._render(sandbox, f"[not run: {error}]", "", 0)}
