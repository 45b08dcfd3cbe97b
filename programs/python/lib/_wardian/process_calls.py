"""The functions of `os` and `time` that mean something else here, or that WASI has no header for."""

import _thread
import errno
import os
import posix
import time
from collections.abc import Callable
from typing import Any, NoReturn

from . import threads

NO_FORK = "there is no fork in this sandbox; use subprocess, or concurrent.futures"

# Those that have not been waited for, and whether each leads a group of its own.
children: dict[int, bool] = {}
_wait_alone = os.waitpid


def waitpid(pid: int, options: int, /) -> tuple[int, int]:
    """Wait for completion of a given child process."""
    found = _wait_alone(pid, options if threads.is_alone() else os.WNOHANG)
    while found[0] == 0 and not options & os.WNOHANG:
        threads.sleep(threads.POLL_INTERVAL)
        found = _wait_alone(pid, os.WNOHANG)
    children.pop(found[0], None)
    return found


def getpgid(pid: int) -> int:
    """Return the process group id of this process, or of a child."""
    os.kill(pid, 0)
    return pid if children.get(pid) else os.getpgrp()


def fork() -> NoReturn:
    raise OSError(errno.ENOSYS, NO_FORK)


def setsid() -> NoReturn:
    """As a `preexec_fn`, gives a child a group of its own."""
    raise OSError(errno.EPERM, "a process can get its own group only as it starts; use start_new_session=True")


def register_at_fork(**handlers: Callable[[], object]) -> None:
    """With no fork, they are never called."""


def get_terminal_size(descriptor: int = 1, /) -> NoReturn:
    raise OSError(errno.ENOTTY, os.strerror(errno.ENOTTY))


def statvfs(path: str) -> os.statvfs_result:
    """Perform a statvfs system call on the given path."""
    import subprocess

    def total_and_free(option: str) -> tuple[int, int]:
        fields = subprocess.check_output(["/usr/bin/df", "-P", option, "--", path]).splitlines()[1].split()
        return int(fields[1]), int(fields[3])

    os.stat(path)
    (blocks, free), (files, free_files) = total_and_free("-k"), total_and_free("-i")
    return os.statvfs_result((1024, 1024, blocks, free, free, files, free_files, free_files, 0, 255))


def start_new_thread(function: Any, args: tuple[Any, ...], keywords: dict[str, Any] | None = None) -> int:
    function, args, all_keywords = threads.unwrapped(function, args, keywords or {})
    return threads.start(lambda: function(*args, **all_keywords)).ident


def install() -> None:
    functions: dict[str, object] = {
        **{it.__name__: it for it in (waitpid, getpgid, fork, setsid, register_at_fork, get_terminal_size)},
        "setpgrp": setsid,
        "statvfs": statvfs,
        "getgroups": lambda: [os.getgid()],
        "getlogin": lambda: "user",
        "cpu_count": lambda: 1,
        "process_cpu_count": lambda: 1,
        "sched_getaffinity": lambda pid: {0},
    }
    vars(posix).update(functions)
    vars(os).update(functions)
    vars(time).update(sleep=threads.sleep)
    vars(_thread).update(start_new_thread=start_new_thread)
