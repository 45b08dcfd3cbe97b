"""What a sandbox is given from outside. Names and values are those of a manifest."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any, Literal, TypedDict

from . import _native
from ._commands import Command, Program
from ._engine import Engine, shared_engine
from ._errors import ConfigError
from ._file_system import Bridge, FileSystem
from ._grants import Allow, Ledger, Policy, grant_tables, settings_json
from ._results import Approval, Call
from ._tool import Tool

if TYPE_CHECKING:
    from collections.abc import Awaitable


_Answer = bool | Approval | Literal["suspend"]


class Limits(TypedDict, total=False):
    """A time is seconds or text such as `"2m"`; a size is bytes or text such as `"64MiB"`."""

    timeout: float | str
    memory: int | str
    output: int | str
    file_bytes: int | str
    files: int
    processes: int
    descriptors: int
    pending_calls: int
    stack: int | str
    nesting: int
    script: int | str
    tool_arguments: int | str
    tool_result: int | str
    requests: int
    http_body: int | str
    journal: int | str
    audit: int | str


class System(TypedDict, total=False):
    """`clock` and `random` are `"real"` or `"off"`, or else a start such as `"2026-01-01T00:00:00Z"` and a seed."""

    clock: str
    random: int | str
    stdin: bool
    stdout: bool
    stderr: bool
    cwd: str
    writable: Sequence[str]


class Python(TypedDict, total=False):
    """`packages` are pure-Python wheels or directories, which scripts can import from."""

    packages: Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Mount:
    """Shows `host`, a directory, file or `FileSystem`, at the absolute `path`, less what fits a glob in `deny`.

    Files that likely hold secrets, such as `.env`, cannot be read unless they fit a glob in `show`.
    """

    host: str | os.PathLike[str] | FileSystem
    path: str
    mode: Literal["ro", "rw", "overlay"] = "ro"
    _: KW_ONLY
    deny: Sequence[str] = ()
    writable: Sequence[str] = ()
    show: Sequence[str] = ()
    quota: int | str | None = None
    unless: Sequence[str] = ()


@dataclass(frozen=True)
class Net:
    """Lets scripts make HTTP requests under `url`.

    Args:
        credentials: For each header, a prefix and a secret that scripts never see: `("Bearer ", token)`.
        addresses: Private addresses that the host name may resolve to.
        root_certificates: PEM text of the authorities to trust, in place of Mozilla's.
    """

    url: str
    _: KW_ONLY
    methods: Sequence[str] | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    credentials: Mapping[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    addresses: Sequence[str] = ()
    root_certificates: str | None = None
    ask: bool = False
    unless: Sequence[str] = ()


@dataclass(frozen=True)
class Label:
    """The sandbox gets this label, for good, when data from any of these tools, mounts or URLs reaches it."""

    name: str
    _: KW_ONLY
    tools: Sequence[str] = ()
    mounts: Sequence[str] = ()
    urls: Sequence[str] = ()


@dataclass(frozen=True)
class Alert:
    """Warns, or stops the run, at `count` events of one kind within so many seconds."""

    on: Literal["denied", "probe", "call", "request", "limit", "bytes"]
    count: int
    within: float | str
    action: Literal["warn", "stop"] = "warn"


class Audit:
    """A hash-chained log, which sandboxes may share. A call whose record cannot be written does not happen.

    Args:
        to: A file to append to, or a function that takes each line of JSON.
        guest_events: Also record each program run and file changed, as the guest reports them.
    """

    def __init__(self, to: str | os.PathLike[str] | Callable[[str], object], *, guest_events: bool = False) -> None:
        self._settings = (to, guest_events)
        self._native = _native.Audit(to, guest_events)

    @property
    def head(self) -> str:
        """The hash of the last line written."""
        return self._native.head()

    @staticmethod
    def verify(path: str | os.PathLike[str]) -> str:
        """The hash of the log's last line. Raises `StorageError` where its chain does not hold."""
        return _native.verify_audit(path)

    def __getstate__(self) -> object:
        return self._settings

    def __setstate__(self, settings: tuple[Any, bool]) -> None:
        self._settings, self._native = settings, _native.Audit(*settings)


class Options(TypedDict, total=False):
    """The keyword arguments of `Sandbox`."""

    tools: Iterable[Tool | Callable[..., Any] | Any]
    commands: Iterable[Command]
    programs: Iterable[Program]
    python: Python
    allow: Iterable[Allow | str]
    labels: Iterable[Label]
    label_scope: str | None
    policy: Policy | None
    ledger: Ledger | None
    manifest: str | os.PathLike[str] | _native.Manifest | None
    limits: Limits
    system: System
    env: Mapping[str, str]
    mounts: Iterable[Mount]
    net: Iterable[Net]
    audit: Audit | None
    audit_fields: Mapping[str, str]
    alerts: Iterable[Alert]
    on_approval: Callable[[Call], _Answer | Awaitable[_Answer]] | None
    snapshot_key: bytes | None
    engine: Engine | None


class Setup:
    """A sandbox's options, read once and shared with its forks."""

    def __init__(self, options: Options) -> None:
        if unknown := options.keys() - Options.__optional_keys__:
            known = ", ".join(sorted(Options.__optional_keys__))
            raise TypeError(f"Sandbox has no option {min(unknown)!r}; it has {known}")
        self.options: dict[str, Any] = {key: value for key, value in options.items() if value is not None}
        for key in ("allow", "labels", "mounts", "net", "alerts", "commands", "programs"):
            if key in self.options:
                if isinstance(self.options[key], (str, Allow, Label, Mount, Net, Alert, Command, Program, Mapping)):
                    raise ConfigError(f"{key} takes a list")
                self.options[key] = list(self.options[key])
        self.tools: list[Tool] = [Tool._adopt(tool) for tool in self.options.get("tools", ())]
        self.tools += [command._tool() for command in self.options.pop("commands", ())]
        self.options["tools"] = self.tools
        self.on_approval = options.get("on_approval")

    def under(self, policy: Policy) -> Setup:
        """The setup of a fork whose grants are exactly `policy`."""
        options: Any = {**self.options, "allow": None, "ledger": None, "policy": policy}
        return Setup(options)

    def builder(self) -> _native.Builder:
        options = self.options
        builder = _native.Builder((options.get("engine") or shared_engine())._native)
        if "manifest" in options:
            manifest = options["manifest"]
            builder.manifest(manifest if isinstance(manifest, _native.Manifest) else _native.Manifest(manifest))
        if not options.keys().isdisjoint(_IN_TABLES):
            builder.settings(settings_json(_tables(options)))
        if self.tools:
            builder.tools(_native.Toolset([tool._fields() for tool in self.tools]))
        for program in options.get("programs", ()):
            builder.program(program._native)
        for mount in options.get("mounts", ()):
            if not _is_on_host(mount):
                builder.mount_custom(Bridge(mount.host), settings_json({**vars(mount), "host": None}))
        if "policy" in options:
            builder.policy(options["policy"]._native)
        if "ledger" in options:
            builder.ledger(options["ledger"])
        if "audit" in options:
            builder.audit(options["audit"]._native)
        if "audit_fields" in options:
            for name, value in options["audit_fields"].items():
                builder.audit_field(name, value)
        if "label_scope" in options:
            builder.label_scope(options["label_scope"])
        if "snapshot_key" in options:
            builder.snapshot_key(options["snapshot_key"])
        if self.on_approval:
            builder.ask_for_approvals()
        return builder


def _is_on_host(mount: Mount) -> bool:
    return isinstance(mount.host, (str, os.PathLike))


_IN_TABLES = frozenset(("limits", "system", "python", "env", "allow", "labels", "mounts", "net", "alerts"))


def _tables(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as a manifest has them."""
    on_host: Iterable[Any] = filter(_is_on_host, options.get("mounts", ()))
    tables = {key: options[key] for key in ("limits", "system", "python", "env") if key in options}
    tables["allow"] = grant_tables(options.get("allow", ()))
    tables["mount"] = [{**vars(mount), "host": os.path.abspath(mount.host)} for mount in on_host]
    tables["net"] = [
        {**vars(rule), "root_certificates": None, "root_certificates_pem": rule.root_certificates}
        for rule in options.get("net", ())
    ]
    tables["label"] = options.get("labels", ())
    tables["alert"] = options.get("alerts", ())
    return tables
