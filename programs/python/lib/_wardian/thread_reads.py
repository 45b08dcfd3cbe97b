"""Lets other threads run while one waits to read a pipe.

Files are read from C, so the reader cannot be set aside, and may lie below another. What arrives for it meanwhile is
kept here, or its writer would wait too.
"""

import os
import select

from . import threads

_PIECE = 1 << 16

# A descriptor is here while its reader waits, and until that has taken all that arrived.
_arrived: dict[int, bytearray] = {}


def _is_readable(descriptor: int) -> bool:
    return bool(select.select([descriptor], [], [], 0)[0])


def _take_in(descriptor: int) -> None:
    """At the pipe's end, there is nothing more to watch for."""
    piece = bytearray(_PIECE)
    count = os.readv(descriptor, [piece])
    _arrived[descriptor] += piece[:count]
    if count == 0:
        del threads.watched[descriptor]


def read(descriptor: int, size: int) -> bytes | None:
    if descriptor not in _arrived:
        if threads.is_alone() or not os.get_blocking(descriptor) or _is_readable(descriptor):
            return None
        data = _arrived[descriptor] = bytearray()
        threads.watched[descriptor] = _take_in
        try:
            threads.wait_until(lambda: data or descriptor not in threads.watched)
        finally:
            threads.watched.pop(descriptor, None)
            if not data:
                del _arrived[descriptor]
    data = _arrived.pop(descriptor, bytearray())
    taken = bytes(data[:size])
    del data[:size]
    if data:
        _arrived[descriptor] = data
    return taken
