"""Which C files make up CPython here, and how each is compiled."""

from __future__ import annotations

from pathlib import Path

from . import fetch, libc, sqlite
from .toolchain import Toolchain, Unit, digest

# For other systems, inputs of code generators, or replaced by ours.
LEFT_OUT = {
    *("bytecodes", "dup2", "dynload_hpux", "dynload_shlib", "dynload_win", "emscripten_signal"),
    *("emscripten_trampoline", "frozen", "frozenmain", "optimizer_bytecodes"),
}

# Each built-in module, and the patterns of its sources in `Modules`.
MODULES = {
    **{name: f"{name}module.c" for name in ("_asyncio", "_bisect", "_bz2", "_codecs", "_collections", "_contextvars")},
    **{name: f"{name}module.c" for name in ("_datetime", "_functools", "_heapq", "_locale", "_lzma", "_queue")},
    **{
        name: f"{name}module.c" for name in ("_random", "_statistics", "_thread", "_typing", "array", "atexit", "cmath")
    },
    **{name: f"{name}module.c" for name in ("errno", "fcntl", "itertools", "math", "posix", "select", "time", "zlib")},
    **{name: f"{name}.c" for name in ("_abc", "_csv", "_elementtree", "_json", "_opcode", "_operator", "_pickle")},
    **{name: f"{name}.c" for name in ("_stat", "_struct", "_suggestions", "_sysconfig", "_tracemalloc", "_weakref")},
    **{name: f"{name}.c" for name in ("_zoneinfo", "binascii", "unicodedata")},
    **{f"_codecs_{it}": f"cjkcodecs/_codecs_{it}.c" for it in ("cn", "hk", "iso2022", "jp", "kr", "tw")},
    **{f"_{it}": f"{it}module.c _hacl/Hacl_Hash_{it.upper()}.c" for it in ("md5", "sha1", "sha2", "sha3")},
    "_blake2": "_blake2/blake2module.c _blake2/blake2?_impl.c",
    "_decimal": "_decimal/_decimal.c _decimal/libmpdec/[!b]*.c _decimal/libmpdec/basearith.c",
    "_io": "_io/[!w]*.c",
    "_lsprof": "_lsprof.c rotatingtree.c",
    "_multibytecodec": "cjkcodecs/multibytecodec.c",
    "_signal": "signalmodule.c",
    "_sqlite3": "_sqlite/*.c",
    "_sre": "_sre/sre.c",
    "_symtable": "symtablemodule.c",
    "faulthandler": "faulthandler.c",
    "gc": "gcmodule.c",
    "pyexpat": "pyexpat.c expat/xmlparse.c expat/xmlrole.c expat/xmltok.c",
}
# The modules whose code is in the core or ours, and the functions that make them.
OTHER_MODULES = {
    **{name: f"PyInit_{name}" for name in ("_ast", "_imp", "_string", "_tokenize", "_wardian_native")},
    **{"marshal": "PyMarshal_Init", "_warnings": "_PyWarnings_Init", "builtins": "NULL", "sys": "NULL"},
}

POSIX_VIEW = {"fcntlmodule", "fileutils", "posixmodule", "signalmodule", "timemodule"}
LINUX_ERRNO_VIEW = {"bufferedio", "errnomodule", "errors", "exceptions", "main"}
DEFINES = {
    # A fixed date makes two builds give the same bytes.
    "getbuildinfo": ['-DDATE="Jan  1 2026"', '-DTIME="00:00:00"'],
    # So that libraries take their Linux path.
    "getplatform": ['-DPLATFORM="linux"'],
    "sysmodule": ['-DABIFLAGS=""'],
    # WASI names a clock by a pointer, which `time.CLOCK_REALTIME` holds as a number.
    "timemodule": ["-Wno-int-conversion"],
}

LZMA_FEATURES = [
    *(f"{role}_{it}" for role in ("ENCODER", "DECODER") for it in ("LZMA1", "LZMA2", "DELTA", "X86", "POWERPC")),
    *(f"{role}_{it}" for role in ("ENCODER", "DECODER") for it in ("IA64", "ARM", "ARMTHUMB", "SPARC")),
    *("ENCODERS", "DECODERS", "CHECK_CRC32", "CHECK_CRC64", "CHECK_SHA256", "STDBOOL_H", "STDINT_H", "INTTYPES_H"),
    *(f"MF_{it}" for it in ("HC3", "HC4", "BT2", "BT3", "BT4")),
]


def core_flags(toolchain: Toolchain) -> list[str | Path]:
    upstream = fetch.cpython(toolchain)
    includes = [
        toolchain.own("python/config"),
        *(upstream / "Include" / it for it in ("", "internal", "internal/mimalloc")),
    ]
    return ["-std=gnu11", "-fno-strict-overflow", *(word for path in includes for word in ("-I", path))]


def linux_headers(toolchain: Toolchain) -> list[str | Path]:
    return ["-idirafter", toolchain.zig.parent / "lib/libc/include"]


def _upstream_unit(toolchain: Toolchain, source: Path, flags: list[str | Path]) -> Unit:
    flags = [*flags, "-w", *DEFINES.get(source.stem, [])]
    if source.stem in POSIX_VIEW:
        flags += [*libc.include(toolchain), "-include", toolchain.own("python/views/posix_view.h")]
    if source.stem in LINUX_ERRNO_VIEW:
        flags += [*linux_headers(toolchain), "-include", toolchain.own("python/views/linux_errno_view.h")]
    return Unit(source, flags)


def core_units(toolchain: Toolchain) -> list[Unit]:
    upstream, flags = fetch.cpython(toolchain), [*core_flags(toolchain), "-DPy_BUILD_CORE"]
    patterns = ["Python/*.c", "Objects/*.c", "Parser/**/*.c", "Modules/main.c", "Modules/getbuildinfo.c"]
    sources = [source for pattern in patterns for source in sorted(upstream.glob(pattern))]
    return [_upstream_unit(toolchain, source, flags) for source in sources if source.stem not in LEFT_OUT]


def module_units(toolchain: Toolchain) -> list[Unit]:
    modules, crates = fetch.cpython(toolchain) / "Modules", toolchain.crates()
    includes = [
        *(modules / it for it in ("_hacl/include", "_decimal/libmpdec", "expat")),
        *(crates / it for it in ("libz-sys/src/zlib", "bzip2-sys/bzip2-1.0.8", "liblzma-sys/xz/src/liblzma/api")),
        sqlite.source_directory(toolchain),
    ]
    flags = [*core_flags(toolchain), "-DPy_BUILD_CORE_BUILTIN", "-DCONFIG_32", "-DANSI", "-DXML_POOR_ENTROPY"]
    flags += [word for path in includes for word in ("-I", path)]
    patterns = [pattern for patterns in MODULES.values() for pattern in patterns.split()]
    return [_upstream_unit(toolchain, source, flags) for it in patterns for source in sorted(modules.glob(it))]


def compression_units(toolchain: Toolchain) -> list[Unit]:
    crates = toolchain.crates()
    zlib, bzip2, xz = (crates / it for it in ("libz-sys/src/zlib", "bzip2-sys/bzip2-1.0.8", "liblzma-sys/xz/src"))
    units = [Unit(source, ["-w"]) for source in sorted(zlib.glob("*.c")) if not source.stem.startswith("gz")]
    names = ("blocksort", "bzlib", "compress", "crctable", "decompress", "huffman", "randtable")
    units += [Unit(bzip2 / f"{name}.c", ["-w"]) for name in names]
    parts = [xz / "liblzma" / it for it in ("check", "common", "delta", "lz", "lzma", "rangecoder", "simple")]
    flags: list[str | Path] = ["-w", *(f"-DHAVE_{feature}" for feature in LZMA_FEATURES)]
    flags += [word for path in (*parts, xz / "liblzma/api", xz / "common") for word in ("-I", path)]
    unwanted = (
        "_mt",
        "_small",
        "tablegen",
        "_gen",
        "hardware_",
        "outqueue",
        "lzip",
        "microlzma",
        "file_info",
        "string_",
    )
    sources = [source for part in parts for source in sorted(part.glob("*.c"))]
    return units + [Unit(source, flags) for source in sources if not any(it in source.stem for it in unwanted)]


def module_table(toolchain: Toolchain) -> Unit:
    makers = {**{name: f"PyInit_{name}" for name in MODULES}, **OTHER_MODULES}
    declarations = "".join(f"PyObject *{maker}(void);\n" for maker in makers.values() if maker != "NULL")
    rows = "".join(f'    {{"{name}", {maker}}},\n' for name, maker in sorted(makers.items()))
    text = (
        f'#include "Python.h"\n{declarations}struct _inittab _PyImport_Inittab[] = {{\n{rows}    {{NULL, NULL}},\n}};\n'
    )
    return Unit(
        toolchain.cached(f"generated/modules-{digest(text)}.c", lambda to: to.write_text(text)), core_flags(toolchain)
    )
