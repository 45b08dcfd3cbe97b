"""The locks of `multiprocessing`, for its queues and its pool of threads. Its processes need a fork."""

import _thread

from _wardian import threads

_RECURSIVE = 0

flags: dict[str, int] = {}


class SemLock:
    SEM_VALUE_MAX = 2**31 - 1

    def __init__(self, kind: int, value: int, maxvalue: int, name: str, unlink: bool) -> None:
        self.kind, self.maxvalue, self.name = kind, maxvalue, None
        self._value, self._held, self._owner = value, 0, 0

    def acquire(self, block: bool = True, timeout: float | None = None) -> bool:
        if not (self.kind == _RECURSIVE and self._is_mine()):
            if self._value == 0 and not (block and threads.wait_until(self._get_value, timeout)):
                return False
            self._value -= 1
        self._held, self._owner = self._held + 1, _thread.get_ident()
        return True

    def release(self) -> None:
        if self.kind == _RECURSIVE and not self._is_mine():
            raise AssertionError("attempt to release recursive lock not owned by thread")
        if self._value >= self.maxvalue:
            raise ValueError("semaphore or lock released too many times")
        self._held -= 1
        self._value += self.kind != _RECURSIVE or self._held == 0

    __enter__ = acquire

    def __exit__(self, *error: object) -> None:
        self.release()

    def _count(self) -> int:
        return self._held

    def _is_mine(self) -> bool:
        return self._held > 0 and self._owner == _thread.get_ident()

    def _get_value(self) -> int:
        return self._value

    def _is_zero(self) -> bool:
        return self._value == 0

    def _after_fork(self) -> None:
        self._held = 0


def sem_unlink(name: str) -> None:
    """None has a name."""
