"""Puts a waiting call to the user through a framework that approves a tool's call before it starts.

A script meets an `ask` only as it runs. So the model is told to repeat the waiting call in a call of its own, with
`lang="approve"`, and the framework holds that one for the user. An approval then covers the one call that it shows.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from ._errors import WaitingError
from ._json import to_json
from ._results import Call, Result
from ._sandbox import Sandbox
from ._threads import in_thread

APPROVE, DECLINE = "approve", "decline"
# The model must repeat what is shown, and a part could mislead whoever approves it.
_MAX_SHOWN = 4000


def _shown(call: Call) -> dict[str, object]:
    fields = {key: value for key, value in call._as_data().items() if key != "rule"}
    size = len(to_json(fields))
    hidden = {"arguments": f"[{size} characters, too long to show]", "stdin": ""}
    return fields if size <= _MAX_SHOWN else {**fields, **hidden}


def question(call: Call) -> str:
    return (
        f'[The script waits for the user\'s approval. To ask for it, call this tool with lang "{APPROVE}" and exactly '
        f'this code: {to_json(_shown(call))} If the user refuses, or you no longer want it, use lang "{DECLINE}".]'
    )


def _answer(sandbox: Sandbox, lang: str, code: str) -> None:
    """Takes the model's `approve`, which the user has let through, or its `decline`."""
    if not (waiting := sandbox.waiting):
        raise WaitingError("no call is waiting for approval")
    if lang == DECLINE:
        return sandbox.deny(waiting[0])
    try:
        given = json.loads(code)
    except ValueError:
        given = None
    if given != json.loads(to_json(_shown(waiting[0]))):
        raise WaitingError("that is not exactly the call that waits")
    return sandbox.approve(waiting[0])


@dataclass(frozen=True)
class Deferral:
    """For a framework that can also hold a call that has started, and then calls the tool again.

    Only a script's first question goes that way. The framework's answer to a second would look just like the first
    answer sent twice.
    """

    tool_call_id: str
    is_approved: bool
    defer: Callable[[dict[str, Any]], Exception]


def _set_aside(sandbox: Sandbox, result: Result, deferral: Deferral) -> None:
    memo = {"for": deferral.tool_call_id, "call": result.waiting[0].id, "output": [result.stdout, result.stderr]}
    with sandbox._turns:
        sandbox._native.set_memo(json.dumps(memo))


def _take_up(sandbox: Sandbox, code: str, lang: str, deferral: Deferral | None) -> list[str] | None:
    """If the model's call is an answer, gives it to the sandbox, and returns the output that the model has not had."""
    with sandbox._turns:
        memo = json.loads(sandbox._native.memo() or "{}")
    if lang in (APPROVE, DECLINE):
        _answer(sandbox, lang, code)
    elif deferral and deferral.is_approved:
        if memo.get("for") != deferral.tool_call_id:
            raise WaitingError("the call that was approved no longer waits")
        sandbox.approve(memo["call"])
    else:
        return None
    output: list[str] = memo.get("output", ["", ""])
    return output


async def advance(sandbox: Sandbox, code: str, lang: str, deferral: Deferral | None) -> Result:
    """Runs the model's script, or goes on with the one that it answers for."""
    if (earlier := await in_thread(_take_up, sandbox, code, lang, deferral)) is not None:
        result, (stdout, stderr) = await sandbox.resume_async(), map(str.encode, earlier)
        return replace(result, stdout_bytes=stdout + result.stdout_bytes, stderr_bytes=stderr + result.stderr_bytes)
    result = await sandbox.run_async(code, lang)
    if result.waiting and deferral:
        await in_thread(_set_aside, sandbox, result, deferral)
        raise deferral.defer(result.waiting[0]._as_data())
    return result
