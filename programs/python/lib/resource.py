"""What the process has used. Its limits are the sandbox's, and cannot be read or set from here."""

import errno
import time
from collections import namedtuple

import _wardian_native

RUSAGE_SELF, RUSAGE_CHILDREN = 0, -1
RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS = range(5, 10)
RLIM_INFINITY = -1

error = OSError

struct_rusage = namedtuple("struct_rusage", "ru_utime ru_stime ru_maxrss")


def getrusage(who: int, /) -> struct_rusage:
    if who != RUSAGE_SELF:
        raise OSError(errno.ENOSYS, "this sandbox does not measure children; use time.perf_counter()")
    return struct_rusage(time.process_time(), 0.0, _wardian_native.memory_size() // 1024)


def getrlimit(resource: int, /) -> tuple[int, int]:
    return RLIM_INFINITY, RLIM_INFINITY


def setrlimit(resource: int, limits: tuple[int, int], /) -> None:
    if tuple(limits) != getrlimit(resource):
        raise OSError(errno.EPERM, "only the host sets limits in this sandbox; use signal.alarm, or timeout")


def getpagesize() -> int:
    return 4096
