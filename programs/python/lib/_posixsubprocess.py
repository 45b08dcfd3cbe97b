"""Starts the children of `subprocess`, by a request to the kernel in place of a fork."""

import errno
import os
import signal
from collections.abc import Callable, Sequence

import _wardian_native
from _wardian import process_calls

Name = str | bytes | os.PathLike[str]


def _field(letter: bytes, value: Name | int = b"") -> bytes:
    data = os.fsencode(str(value) if isinstance(value, int) else value)
    if b"\0" in data:
        raise ValueError("embedded null byte")
    return letter + data + b"\0"


def _inheritable_descriptors() -> list[int]:
    def is_inheritable(descriptor: int) -> bool:
        try:
            return os.get_inheritable(descriptor)
        except OSError:
            return False

    return [descriptor for descriptor in range(256) if is_inheritable(descriptor)]


def _is_open(descriptor: int) -> bool:
    try:
        os.get_inheritable(descriptor)
    except OSError:
        return False
    return True


def fork_exec(
    args: Sequence[Name],
    executables: Sequence[bytes],
    close_fds: bool,
    pass_fds: Sequence[int],
    cwd: Name | None,
    env: Sequence[bytes] | None,
    stdin: int,
    _stdin_writer: int,
    _stdout_reader: int,
    stdout: int,
    _stderr_reader: int,
    stderr: int,
    _error_reader: int,
    error_writer: int,
    restore_signals: bool,
    start_new_session: bool,
    process_group: int,
    gid: int | None,
    groups: Sequence[int] | None,
    uid: int | None,
    umask: int,
    preexec_fn: Callable[[], object] | None,
    _allow_vfork: bool,
) -> int:
    if preexec_fn not in (None, process_calls.setsid):
        raise OSError(
            errno.ENOSYS, "preexec_fn needs a fork, which this sandbox lacks; use cwd, env or start_new_session"
        )
    if uid not in (None, os.getuid()) or gid not in (None, os.getgid()) or groups or process_group > 0:
        raise OSError(errno.EPERM, os.strerror(errno.EPERM))
    if cwd is not None and not os.path.isdir(cwd):
        os.stat(cwd)
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR), cwd)
    kept = {*pass_fds, *([] if close_fds else _inheritable_descriptors())} - {error_writer}
    files = {descriptor: descriptor for descriptor in (*filter(_is_open, range(3)), *kept)}
    files |= {theirs: ours for theirs, ours in enumerate((stdin, stdout, stderr)) if ours != -1}
    leads_group = start_new_session or process_group == 0 or preexec_fn is not None

    fields = [_field(b"a", argument) for argument in args]
    fields += [_field(b"e", setting) for setting in (_wardian_native.environment() if env is None else env)]
    fields += [_field(b"f", f"{theirs}={ours}") for theirs, ours in files.items()]
    fields += [_field(b"s", int(it)) for it in (signal.SIGPIPE, signal.SIGXFSZ) if restore_signals]
    fields += [] if cwd is None else [_field(b"d", cwd)]
    fields += [] if umask < 0 else [_field(b"u", umask)]
    fields += [_field(b"g")] * leads_group

    failure = errno.ENOENT
    for executable in executables:
        try:
            pid = _wardian_native.spawn(_field(b"p", executable) + b"".join(fields))
        except OSError as error:
            if failure in (errno.ENOENT, errno.ENOTDIR):
                failure = error.errno or failure
        else:
            process_calls.children[pid] = leads_group
            return pid
    raise OSError(failure, os.strerror(failure), args[0])
