"""CPython, with its library inside it."""

from __future__ import annotations

from pathlib import Path

from . import libc, python_library, python_sources, sqlite
from .toolchain import Toolchain, Unit

STACK = ["-z", "stack-size=4194304"]
# `python/src` stands in for these.
WRAPPED = [
    *("Py_Exit", "Py_FinalizeEx", "_PyImport_Fini2", "_PyRuntime_Finalize"),
    *("PyThread_get_thread_ident", "PyThread_get_thread_ident_ex", "_Py_read", "setlocale", "strftime"),
]


def build(toolchain: Toolchain) -> Path:
    additions, wraps = libc.build(toolchain)
    upstream = toolchain.compile(
        [
            *sqlite.library_units(toolchain),
            *python_sources.core_units(toolchain),
            *python_sources.module_units(toolchain),
            *python_sources.compression_units(toolchain),
        ]
    )
    flags = [
        *python_sources.core_flags(toolchain),
        "-DPy_BUILD_CORE",
        *libc.WARNINGS,
        *libc.include(toolchain),
    ]
    flags += [*python_sources.linux_headers(toolchain), "-I", sqlite.source_directory(toolchain)]

    # The interpreter that compiles the library is this one, with another `main` and no modules.
    shared = ["python/src/linux_errno.c", "python/src/locations.c", "python/build-time/compiler.c"]
    objects = toolchain.compile(Unit(toolchain.own(name), flags) for name in shared)
    start = toolchain.libc / "crt1-command.o"
    compiler = toolchain.link("compiler", [start, *objects, *upstream, *additions], [*wraps, *STACK])

    embedding = ["-Wno-c23-extensions", f"--embed-dir={python_library.build(toolchain, compiler)}"]
    sources = sorted(toolchain.own("python/src").glob("*.c"))
    units = [Unit(source, [*flags, *(embedding if source.stem == "embedded" else [])]) for source in sources]
    objects = toolchain.compile([*units, python_sources.module_table(toolchain)])
    wraps += [f"--wrap={name}" for name in WRAPPED]
    return toolchain.link("python3", [*objects, *upstream, *additions], ["--no-entry", *wraps, *STACK])
