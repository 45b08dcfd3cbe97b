"""Our additions to wasi-libc, which give a program the rest of POSIX through the `wardian` module."""

from __future__ import annotations

import re
from pathlib import Path

from .toolchain import Toolchain, Unit

WARNINGS = ["-Wall", "-Werror"]


def include(toolchain: Toolchain) -> list[str | Path]:
    return ["-I", toolchain.own("libc/include")]


def build(toolchain: Toolchain) -> tuple[list[Path], list[str]]:
    """The objects, and the flags to link them with."""
    sources = sorted(toolchain.own("libc").glob("*.c"))
    objects = toolchain.compile(Unit(source, [*WARNINGS, *include(toolchain)]) for source in sources)
    text = "".join(source.read_text() for source in sources)
    wrapped = re.findall(r"\b__wrap_(\w+)\(", text) + [
        f"__wasi_{it}" for it in re.findall(r"^TAKING_SIGNALS\((\w+)", text, re.M)
    ]
    return objects, [f"--wrap={name}" for name in sorted(set(wrapped))]
