"""Files cannot be mapped in this sandbox."""

import errno
from typing import NoReturn

ACCESS_DEFAULT, ACCESS_READ, ACCESS_WRITE, ACCESS_COPY = range(4)
MAP_SHARED, MAP_PRIVATE, MAP_ANON, MAP_ANONYMOUS = 1, 2, 32, 32
PROT_READ, PROT_WRITE, PROT_EXEC = 1, 2, 4
PAGESIZE = ALLOCATIONGRANULARITY = 4096

error = OSError


class mmap:
    def __init__(self, *args: object, **keywords: object) -> NoReturn:
        raise OSError(errno.ENODEV, "files cannot be mapped in this sandbox; use read() and seek()")
