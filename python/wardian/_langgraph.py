"""Runs that wait for approval in a LangGraph checkpoint.

LangGraph resumes by calling the tool again from its start, giving back what each finished task gave and the answer
to each interrupt. So every stretch of a run is a task, whose result has all that it takes to go on.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from typing import Any, TypedDict

from langgraph.func import task
from langgraph.types import interrupt

from . import Approval, ConfigError, Error, Result, Sandbox, WaitingError


class _Progress(TypedDict, total=False):
    """A run that has ended has its `text`. One that waits has the rest."""

    script: list[str]
    text: str
    call: dict[str, Any]
    stdout: str
    stderr: str
    snapshot: bytes


def _require_own(progress: _Progress, script: list[str]) -> _Progress:
    if progress["script"] != script:
        raise Error(
            "LangGraph replayed this node's tool calls in another order; resume again, or give each call a node"
            " run of its own with `Send`, as `create_agent` does"
        )
    return progress


class CheckpointedRuns:
    def __init__(self, sandbox: Sandbox, render: Callable[[str, str, int], str], accept_new_ledger: bool) -> None:
        self._sandbox, self._render, self._accept_new_ledger = sandbox, render, accept_new_ledger

    def __call__(self, code: str, lang: str = "sh") -> str:
        script = [code, lang]

        def advance(progress: _Progress, answer: object) -> _Progress:
            try:
                if "call" not in progress:
                    return self._after(progress, self._sandbox.run(code, lang))
                self._answer(progress, answer)
                return self._after(progress, self._sandbox.resume())
            except (ConfigError, WaitingError) as error:
                return self._refused(progress, error)

        # A task too, so that calls which share a node do not share its count of tasks and interrupts.
        def run_script() -> _Progress:
            progress = _require_own(task(advance)({"script": script}, None).result(), script)
            while "call" in progress:
                progress = task(advance)(progress, interrupt(progress["call"])).result()
            return progress

        return _require_own(task(run_script)().result(), script)["text"]

    async def call_async(self, code: str, lang: str = "sh") -> str:
        script = [code, lang]

        async def advance(progress: _Progress, answer: object) -> _Progress:
            try:
                if "call" not in progress:
                    return await asyncio.to_thread(self._after, progress, await self._sandbox.run_async(code, lang))
                await asyncio.to_thread(self._answer, progress, answer)
                return await asyncio.to_thread(self._after, progress, await self._sandbox.resume_async())
            except (ConfigError, WaitingError) as error:
                return self._refused(progress, error)

        async def run_script() -> _Progress:
            progress = _require_own(await task(advance)({"script": script}, None), script)
            while "call" in progress:
                progress = await task(advance)(progress, interrupt(progress["call"]))
            return progress

        return _require_own(await task(run_script)(), script)["text"]

    def _answer(self, progress: _Progress, answer: object) -> None:
        sandbox, call = self._sandbox, progress["call"]["id"]
        if all(waiting.id != call for waiting in sandbox.waiting):
            sandbox._return_to(progress["snapshot"], self._accept_new_ledger)
        sandbox._answer(call, answer if isinstance(answer, Approval) else answer is True)

    def _after(self, progress: _Progress, result: Result) -> _Progress:
        script = progress["script"]
        stdout, stderr = progress.get("stdout", "") + result.stdout, progress.get("stderr", "") + result.stderr
        if not result.waiting:
            return {"script": script, "text": self._render(stdout, stderr, result.status)}
        call, snapshot = result.waiting[0]._as_data(), self._sandbox.snapshot()
        return {"script": script, "call": call, "stdout": stdout, "stderr": stderr, "snapshot": snapshot}

    def _refused(self, progress: _Progress, error: Error) -> _Progress:
        if "call" in progress:
            # The model cannot mend the setup, and the checkpoint keeps the run for another try.
            raise error
        return {"script": progress["script"], "text": f"[not run: {error}]"}
