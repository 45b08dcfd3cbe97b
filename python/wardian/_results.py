"""What runs and checks give back."""

from __future__ import annotations

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from pathlib import Path

    from ._native import _Call, _Outcome


class HeldLabel(NamedTuple):
    """A label that a sandbox has, with the tool, mount or URL and the call that brought it, where those are known."""

    name: str
    source: str | None
    call: str | None


@dataclass(frozen=True)
class Approval:
    """An answer with who gave it, for the audit log, and why. The model is told the reason for a denial."""

    approved: bool
    by: str | None = None
    reason: str | None = None


class Call(NamedTuple):
    """A tool call. No other has its `id`, so that serves as an idempotency key."""

    id: str
    tool: str
    arguments: dict[str, Any]
    rule: str = ""
    """The grant that asks, if the call waits for approval."""
    labels: tuple[HeldLabel, ...] = ()
    """The labels that the sandbox then had."""
    stdin: str = ""
    """The input of a command that waits."""

    def _as_data(self) -> dict[str, Any]:
        """For a framework to store and show."""
        fields = {**self._asdict(), "labels": [label._asdict() for label in self.labels]}
        return {key: value for key, value in fields.items() if value or key not in ("labels", "stdin")}


class Effect(NamedTuple):
    """A tool call, an HTTP request or a change to a mounted file: what no rollback can undo."""

    id: str
    description: str
    outcome: str
    """`done`, `failed` or `outcome unknown`."""


class Usage(NamedTuple):
    """What a run used: seconds in the guest, bytes of memory and of output, and counts."""

    compute: float = 0
    memory: int = 0
    output: int = 0
    tool_calls: int = 0
    requests: int = 0


class Change(NamedTuple):
    """A path, relative to its mount, that scripts have changed in an overlay."""

    path: Path
    kind: str
    """`added`, `modified` or `removed`."""
    conflicts: bool
    """It cannot be merged with what the host has now."""


_NOTHING_USED = Usage()


class _Decoded:
    """The text of the attribute whose name ends in `_bytes`. `cached_property` takes a lock before Python 3.12."""

    def __init__(self, name: str, doc: str) -> None:
        self._name, self._source, self.__doc__ = name, f"{name}_bytes", doc

    def __get__(self, result: Result, owner: object = None) -> str:
        if result is None:
            return self
        text: str = getattr(result, self._source).decode("utf-8", "replace")
        setattr(result, self._name, text)
        return text


@dataclass(repr=False)
class Result:
    """How a run went. A script that fails, is denied or meets a limit raises nothing."""

    stdout_bytes: bytes
    stderr_bytes: bytes
    status: int
    stopped: str | None = None
    """Why the run ended, if not by itself: `timeout`, `cancelled`, `waiting`, `alert`, a limit's name."""
    elapsed: float = 0
    """Seconds of wall time, less any wait for approval."""
    rolled_back: bool = False
    """Files and variables are as they were before the run. Its effects stand."""
    effects: tuple[Effect, ...] = ()
    waiting: tuple[Call, ...] = ()
    alerts: tuple[str, ...] = ()
    usage: Usage = _NOTHING_USED
    killed_jobs: bool = False
    """Background jobs were still running when the script ended, so files that they wrote may be incomplete."""

    stdout = _Decoded("stdout", "Standard output, with invalid UTF-8 replaced.")
    stderr = _Decoded("stderr", "Standard error, decoded alike. It ends with the reason if the run was stopped.")

    @property
    def success(self) -> bool:
        return self.status == 0

    def __repr__(self) -> str:
        return f"Result(status={self.status}, stdout={self.stdout!r}, stderr={self.stderr!r})"


class Finding(NamedTuple):
    """Something about one line of a script."""

    line: int
    certainty: str
    """`fails` if the line fails once reached, or `unknown` if only running it can tell."""
    message: str


@dataclass(frozen=True)
class Report:
    """What a script uses, as far as reading it can tell."""

    commands: list[str]
    tools: list[str]
    paths: list[str]
    urls: list[str]
    findings: list[Finding]

    @property
    def passes(self) -> bool:
        """Whether nothing is certain to fail."""
        return all(finding.certainty != "fails" for finding in self.findings)


def read_call(fields: _Call) -> Call:
    if len(fields) == 4:
        return Call(*fields)
    return Call(*fields[:4], tuple(map(HeldLabel._make, fields[4])), fields[5])


def as_answer(given: object) -> object:
    """What a callback gave, for the library. All that is not plainly an approval or a suspension is a denial."""
    return given if isinstance(given, Approval) or (isinstance(given, str) and given == "suspend") else given is True


def read_result(outcome: _Outcome) -> Result:
    stdout, stderr, status, stopped, elapsed, rolled_back, effects, waiting, alerts, usage, killed_jobs = outcome
    result = Result(stdout, stderr, status, stopped, elapsed, rolled_back, (), (), (), tuple.__new__(Usage, usage))
    if effects or waiting or alerts or killed_jobs:
        result.effects, result.waiting = tuple(map(Effect._make, effects)), tuple(map(read_call, waiting))
        result.alerts, result.killed_jobs = tuple(alerts), killed_jobs
    return result


def read_report(text: str) -> Report:
    report = json.loads(text)
    findings = [Finding(found["line"], found["certainty"], found["message"]) for found in report["findings"]]
    return Report(report["commands"], report["tools"], report["paths"], report["urls"], findings)
