"""Lets `multiprocessing` be imported. It needs a fork, or memory that processes share."""

import errno
from typing import NoReturn

flags: dict[str, int] = {}


class SemLock:
    SEM_VALUE_MAX = 2**31 - 1

    def __init__(self, *args: object) -> NoReturn:
        advice = "use concurrent.futures, threading or subprocess"
        raise OSError(errno.ENOSYS, f"multiprocessing cannot work in this sandbox; {advice}")


def sem_unlink(name: str) -> NoReturn:
    raise FileNotFoundError(errno.ENOENT, "No such semaphore", name)
