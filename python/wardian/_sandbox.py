"""The sandbox."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from . import _native
from ._driver import Driver, OnOutput
from ._forks import Forks
from ._grants import Policy, settings_json
from ._overlay import Overlay
from ._results import Approval, Call, Effect, HeldLabel, Report, Result, read_call, read_report, read_result
from ._settings import Options, Setup
from ._threads import Turn, Turns, notify, workers

if TYPE_CHECKING:
    from typing_extensions import Unpack

GuestPath = str | bytes | os.PathLike[str]


class ResumeOptions(TypedDict, total=False):
    on_stdout: OnOutput | None
    on_stderr: OnOutput | None
    cancel: _native.Cancel | None
    record: str | os.PathLike[str] | None


class RunOptions(ResumeOptions, total=False):
    timeout: float | None
    stdin: str | bytes | None
    args: Sequence[str]


def _encode(data: str | bytes) -> bytes:
    if isinstance(data, str):
        return data.encode("utf-8", "surrogateescape")
    return data if isinstance(data, bytes) else bytes(memoryview(data))


def _path(path: GuestPath) -> bytes:
    return _encode(os.fspath(path))


class Sandbox:
    """A place for scripts to run, with files and shell variables that last from run to run.

    It starts with nothing granted, and costs microseconds. Threads and tasks may share one: they take turns.

    Args:
        tools: Functions, sync or async; `Tool`s; or LangChain tools. Each is denied until a grant allows it.
        allow: Grants, or bare patterns. The first that fits a call, and has budget left, is used.
        policy: Grants whose budgets are shared with other sandboxes. `allow` then narrows it.
        labels: Kinds of data, and their sources. Grants, network rules and mounts can hold `unless` it has one.
        label_scope: Sandboxes that share a ledger share their labels, unless this differs.
        ledger: Where spending, labels and used approvals are kept.
        manifest: A TOML file of grants and limits. The other options add to it, or override it. Its MCP servers
            are started for this sandbox and its forks; give a `Manifest` to share them.
        limits: Such as `{"timeout": 5, "memory": "64MiB"}`.
        system: Fixes or switches off the clock, randomness or a standard stream.
        env: Variables for scripts. The host's own never enter.
        mounts: Host files to show.
        net: The HTTP requests to allow.
        audit: Records every run, call, denial and limit.
        audit_fields: Your own fields for each record, such as a tenant.
        alerts: Warn, or stop the run, at a burst of events.
        on_approval: Asked about each call under `ask=True`. It gives a bool, an `Approval`, or `"suspend"`, which
            suspends the run as having no callback does.
        snapshot_key: Authenticates snapshots, and restores only those made with it.
        engine: In place of the process's default.
    """

    def __init__(self, **options: Unpack[Options]) -> None:
        setup = Setup(options)
        self._adopt(setup.builder().build(), setup)

    def _adopt(self, native: _native.Sandbox, setup: Setup) -> Sandbox:
        self._native, self._setup, self._turns = native, setup, Turns()
        self._forks, self._is_closed = Forks(), False
        return self

    @classmethod
    def restore(cls, snapshot: bytes, *, accept_new_ledger: bool = False, **options: Unpack[Options]) -> Sandbox:
        """A sandbox in the state of `snapshot`, with these tools, grants and limits.

        If it had budgets or waiting calls, give the `policy` or `ledger` that it was made under.
        `accept_new_ledger` goes ahead without: budgets are refilled, and calls can be approved a second time.
        """
        setup = Setup(options)
        builder = setup.builder()
        if accept_new_ledger:
            builder.accept_new_ledger()
        return cls.__new__(cls)._adopt(builder.restore(snapshot), setup)

    def run(self, code: str | bytes, lang: str = "sh", **options: Unpack[RunOptions]) -> Result:
        """Runs a script to its end. Whatever the script does, the sandbox can run another.

        Args:
            lang: `sh`, `js` or `py`.
            timeout: Seconds, in place of the sandbox's limit.
            stdin: Standard input, which is otherwise empty.
            args: `$@`, or `process.argv`.
            on_stdout: Gets text as it is written; so does `on_stderr`. The result has all of it too.
            cancel: Lets another thread stop the run.
            record: A file to write a journal to, for `Engine.replay`.
        """
        with self._turns as turn:
            if options:
                return self._start(turn, _encode(code), lang, **options).finish()
            # Most runs are over at once and call nothing, and so need no driver.
            run = self._native.start_plainly(_encode(code), lang)
            try:
                messages, outcome = run.advance(True)
                if outcome and not messages:
                    return read_result(outcome)
                driver = Driver(run, self._setup, turn, None, None)
            except BaseException:
                run.abandon()
                raise
            return driver.finish(messages, outcome)

    async def run_async(self, code: str | bytes, lang: str = "sh", **options: Unpack[RunOptions]) -> Result:
        """Like `run`. The guest runs on another thread, and async tools and callbacks on this loop.

        Cancelling the task stops the run, and keeps its files.
        """
        return await self._run_on_worker(_encode(code), lang, options)

    def resume(self, **options: Unpack[ResumeOptions]) -> Result:
        """Goes on with the suspended run, under the answers given so far. The result has only new output."""
        with self._turns as turn:
            return self._start(turn, None, "sh", **options).finish()

    async def resume_async(self, **options: Unpack[ResumeOptions]) -> Result:
        """Like `resume`, as `run_async` is like `run`."""
        return await self._run_on_worker(None, "sh", options)

    def _start(
        self,
        turn: Turn,
        code: bytes | None,
        lang: str,
        *,
        timeout: float | None = None,
        stdin: str | bytes | None = None,
        args: Sequence[str] = (),
        on_stdout: OnOutput | None = None,
        on_stderr: OnOutput | None = None,
        cancel: _native.Cancel | None = None,
        record: str | os.PathLike[str] | None = None,
    ) -> Driver:
        streamed = (bool(on_stdout), bool(on_stderr))
        run = self._native.start(code, lang, args, _encode(stdin or b""), timeout, streamed, cancel, record)
        return Driver(run, self._setup, turn, on_stdout, on_stderr)

    async def _run_on_worker(self, code: bytes | None, lang: str, options: Any) -> Result:
        import asyncio

        loop = asyncio.get_running_loop()
        turn, ended = Turn(loop), asyncio.Event()
        outcome: list[Result | BaseException] = []

        def drive() -> None:
            try:
                outcome.append(driver.finish())
            except BaseException as error:
                outcome.append(error)
            self._turns.leave(turn)
            notify(loop, ended)

        try:
            await self._turns.wait_async(turn)
            driver = self._start(turn, code, lang, **options)
            workers.submit(drive)
        except BaseException:
            self._turns.leave(turn)
            raise
        try:
            await ended.wait()
        except asyncio.CancelledError:
            driver.run.cancel()
            driver.cancel_tasks()
            # It takes a moment, after which the sandbox is free for whatever handles the cancellation.
            await ended.wait()
            raise
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return outcome[0]

    @property
    def waiting(self) -> list[Call]:
        """The calls that a suspended run waits on, and that have not been answered."""
        with self._turns:
            return [read_call(call) for call in self._native.waiting()]

    @property
    def suspended(self) -> bool:
        """Whether a run must be resumed or aborted before another starts."""
        with self._turns:
            return self._native.is_suspended()

    def approve(self, call: Call | str, *, by: str | None = None) -> None:
        """Lets a waiting call be made, once, when the run is resumed. The audit log gets who said so."""
        self._answer(call, Approval(True, by))

    def deny(self, call: Call | str, *, by: str | None = None, reason: str | None = None) -> None:
        """Makes a waiting call fail as denied, when the run is resumed. The script is given the reason."""
        self._answer(call, Approval(False, by, reason))

    def _answer(self, call: Call | str, answer: Approval | bool) -> None:
        with self._turns:
            self._native.answer(call if isinstance(call, str) else call.id, settings_json(answer))

    @property
    def labels(self) -> list[HeldLabel]:
        """The labels that it has, in the order in which it got them."""
        with self._turns:
            return [HeldLabel(*label) for label in self._native.labels()]

    def add_label(self, name: str) -> None:
        """Puts on a label, for data that you have put in the prompt or written into the sandbox. Do that first."""
        with self._turns:
            self._native.add_label(name)

    def abort(self) -> Result:
        """Ends the suspended run where it stands, keeping its files."""
        with self._turns:
            return read_result(self._native.abort())

    def check(self, code: str | bytes, lang: str = "sh") -> Report:
        """Reads a script without running it or spending anything."""
        with self._turns:
            return read_report(self._native.check(_encode(code), lang))

    def system_prompt(self) -> str:
        """Describes this sandbox to a model: its languages, limits, mounts, network and granted tools."""
        with self._turns:
            return self._native.system_prompt()

    def read_file(self, path: GuestPath) -> bytes:
        """The whole of a file. Relative paths start where the first run does."""
        with self._turns:
            return self._native.read_file(_path(path))

    def write_file(self, path: GuestPath, data: str | bytes) -> None:
        """Makes or replaces a file, and the directories above it."""
        with self._turns:
            self._native.write_file(_path(path), _encode(data))

    def list_directory(self, path: GuestPath = ".") -> list[str]:
        """The names in a directory, in byte order."""
        with self._turns:
            return [name.decode(errors="surrogateescape") for name in self._native.list_directory(_path(path))]

    def remove_file(self, path: GuestPath) -> None:
        """Removes a file, a link or an empty directory."""
        with self._turns:
            self._native.remove_file(_path(path))

    def export_directory(self, path: str, to: str | os.PathLike[str]) -> list[str]:
        """Copies a directory to the host, and names what was left out as unsafe there."""
        with self._turns:
            return self._native.export_directory(path, to)

    def overlay(self, path: str) -> Overlay:
        """The overlay that is mounted at `path`."""
        return Overlay(self, path)

    def fork(self, policy: Policy | None = None) -> Sandbox:
        """A copy with its own files. It shares this sandbox's budgets, or runs under `policy`."""
        setup = self._setup if policy is None else self._setup.under(policy)
        with self._turns:
            return Sandbox.__new__(Sandbox)._adopt(self._native.fork(policy._native if policy else None), setup)

    def snapshot(self) -> bytes:
        """Its files, variables and any suspended run, for `restore`. Tools, grants and spending are not included."""
        with self._turns:
            return self._native.snapshot()

    def _return_to(self, snapshot: bytes, accept_new_ledger: bool) -> None:
        """Takes on the state of `snapshot`, keeping its own options and ledger."""
        builder = self._setup.builder()
        if accept_new_ledger:
            builder.accept_new_ledger()
        with self._turns:
            self._native = self._native.restore(builder, snapshot)

    def reset(self) -> None:
        """Forgets all files and variables, and any waiting run. Budgets stay spent, and labels stay on."""
        with self._turns:
            self._native.reset()
        self._forks.clear()

    def hibernate(self) -> None:
        """Frees most of its memory, until it is next used."""
        with self._turns:
            self._native.hibernate()

    def close(self) -> None:
        """Frees its memory for good, as dropping it does."""
        with self._turns:
            self._native.close()
            self._is_closed = True
        self._forks.clear()

    @property
    def id(self) -> str:
        """Names it in the audit log, and starts the id of each of its calls."""
        return self._native.id

    @property
    def policy(self) -> Policy:
        """Its grants, and what they have spent."""
        return Policy._wrap(self._native.policy(), None)

    @property
    def interrupted(self) -> list[Effect]:
        """For a stored session, the effects of a run whose process died before it was saved. None is repeated."""
        with self._turns:
            return [Effect(*effect) for effect in self._native.interrupted()]

    def __enter__(self) -> Sandbox:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __copy__(self) -> Sandbox:
        return self.fork()

    def __deepcopy__(self, _: object) -> Sandbox:
        return self.fork()

    def __reduce__(self) -> tuple[Any, ...]:
        options = {key: value for key, value in self._setup.options.items() if key != "engine"}
        with self._turns:
            keeps_accounts = self._native.keeps_accounts()
        if keeps_accounts and not options.keys() & {"ledger", "policy"}:
            raise TypeError("cannot pickle a sandbox with budgets or approvals unless it has a ledger that pickles")
        return _unpickle, (self.snapshot(), options)

    def __repr__(self) -> str:
        return f"<wardian.Sandbox {self.id}>"


def _unpickle(snapshot: bytes, options: Options) -> Sandbox:
    return Sandbox.restore(snapshot, **options)
