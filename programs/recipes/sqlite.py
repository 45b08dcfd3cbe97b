"""SQLite, its own shell, and the server behind `node:sqlite`."""

from __future__ import annotations

from pathlib import Path

from . import libc
from .toolchain import Toolchain, Unit

FEATURES = [
    *("BYTECODE_VTAB", "COLUMN_METADATA", "DBPAGE_VTAB", "DBSTAT_VTAB", "EXPLAIN_COMMENTS", "FTS3_PARENTHESIS", "FTS4"),
    *("FTS5", "MATH_FUNCTIONS", "PERCENTILE", "RTREE", "STMTVTAB"),
]
FLAGS = [
    *(f"-DSQLITE_ENABLE_{feature}" for feature in FEATURES),
    *("-DSQLITE_OS_OTHER", "-DSQLITE_THREADSAFE=0", "-DSQLITE_OMIT_LOAD_EXTENSION", "-DSQLITE_USE_URI"),
    *("-DSQLITE_DEFAULT_MEMSTATUS=0", "-DSQLITE_MAX_VARIABLE_NUMBER=250000", "-DSQLITE_SOUNDEX"),
    *("-DHAVE_LOCALTIME_R", "-DHAVE_USLEEP", "-DHAVE_ISNAN", "-DHAVE_STDINT_H"),
]


def source_directory(toolchain: Toolchain) -> Path:
    return toolchain.crates() / "sqlite3-src/source"


def library_units(toolchain: Toolchain) -> list[Unit]:
    upstream, own = source_directory(toolchain), toolchain.own("sqlite")
    own_flags = [*libc.WARNINGS, *libc.include(toolchain), "-I", upstream]
    return [Unit(upstream / "sqlite3.c", FLAGS), *(Unit(source, own_flags) for source in sorted(own.glob("*.c")))]


def build(toolchain: Toolchain) -> Path:
    flags = [*FLAGS, *libc.include(toolchain), "-include", toolchain.own("sqlite/shell.h"), "-w"]
    server_flags = [*libc.WARNINGS, *libc.include(toolchain), "-I", source_directory(toolchain)]
    server = Unit(toolchain.own("node_sqlite/serve.c"), server_flags)
    shell = Unit(source_directory(toolchain) / "shell.c", flags)
    objects = toolchain.compile([*library_units(toolchain), shell, server])
    additions, wraps = libc.build(toolchain)
    wraps.append("--wrap=__main_argc_argv")
    start = toolchain.libc / "crt1-command.o"
    return toolchain.link("sqlite3", [start, *objects, *additions], [*wraps, "-z", "stack-size=1048576"])
