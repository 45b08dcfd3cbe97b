"""Packs Python's library, and our additions to it, for the interpreter to embed.

`library.data` is the length of an index in four bytes, the index, and then pieces. The index is the text of a dict,
from each file's path to where its content starts, where its code starts, and where that ends. All are compressed by
zlib. The start of a file's code is the dictionary for its content, since the two have names and docstrings in common.
"""

from __future__ import annotations

import importlib
import shutil
import sys
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from . import fetch
from .toolchain import PROGRAMS, BuildError, Toolchain, digest

LOCATION = "/usr/lib/python3.13"
FROZEN = ["importlib._bootstrap", "importlib._bootstrap_external", "zipimport"]
# They need a screen, native libraries or a real installation; or they only test Python.
LEFT_OUT = {
    *("__hello__.py", "__phello__", "antigravity.py", "ctypes", "curses", "ensurepip", "idlelib", "site-packages"),
    *("test", "tkinter", "turtle.py", "turtledemo"),
}
# As in `importer.py`.
DICTIONARY_BYTES = 32_000
TZDATA = "tzdata==2026.6"
# Runs the compiler, which is WebAssembly like the rest.
WASMTIME = "wasmtime==51.0.0"


def _files(root: Path, pattern: str) -> dict[str, bytes]:
    found = {path.relative_to(root).as_posix(): path for path in sorted(root.rglob(pattern)) if path.is_file()}
    return {name: path.read_bytes() for name, path in found.items() if name.split("/")[0] not in LEFT_OUT}


def pip_wheel(toolchain: Toolchain) -> Path:
    return next(fetch.cpython(toolchain).glob("Lib/ensurepip/_bundled/pip-*.whl"))


def _pip(toolchain: Toolchain) -> dict[str, bytes]:
    with zipfile.ZipFile(pip_wheel(toolchain)) as wheel:
        return {name: wheel.read(name) for name in sorted(wheel.namelist()) if name.endswith(".py")}


def _run(toolchain: Toolchain, program: Path, stdin: Path, stdout: Path) -> None:
    sys.path.append(str(fetch.wheel(toolchain, WASMTIME)))
    wasmtime = importlib.import_module("wasmtime")
    settings = wasmtime.Config()
    settings.max_wasm_stack = 2 << 20
    store, wasi = wasmtime.Store(wasmtime.Engine(settings)), wasmtime.WasiConfig()
    wasi.stdin_file, wasi.stdout_file = str(stdin), str(stdout)
    wasi.inherit_stderr()
    store.set_wasi(wasi)
    module, linker = wasmtime.Module.from_file(store.engine, str(program)), wasmtime.Linker(store.engine)
    linker.define_wasi()
    no_such_call = 52
    for wanted in module.imports:
        if wanted.module == "wardian":
            linker.define_func("wardian", wanted.name, wanted.type, lambda *_: no_such_call)
    linker.instantiate(store, module).exports(store)["_start"](store)


def _split(output: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(output):
        end = start + 4 + int.from_bytes(output[start : start + 4], "little")
        yield output[start + 4 : end]
        start = end


def _compile(toolchain: Toolchain, compiler: Path, sources: dict[str, bytes]) -> dict[str, bytes]:
    """The marshalled code of each source, by the file name that it is to show."""
    request = b"".join(name.encode() + b"\0" + source + b"\0" for name, source in sources.items())

    def make(to: Path) -> None:
        to.with_suffix(".in").write_bytes(request)
        _run(toolchain, compiler, to.with_suffix(".in"), to)

    codes = list(_split(toolchain.cached(f"generated/code-{digest(compiler.name, request)}", make).read_bytes()))
    if len(codes) != len(sources):
        raise BuildError("the compiler of Python's library stopped early")
    return dict(zip(sources, codes, strict=False))


def _pack(files: dict[str, tuple[bytes, bytes]]) -> bytes:
    index, pieces = {}, bytearray()
    for name, (content, code) in files.items():
        start = len(pieces)
        packer = zlib.compressobj(zdict=code[:DICTIONARY_BYTES])
        pieces += packer.compress(content) + packer.flush()
        middle = len(pieces)
        pieces += zlib.compress(code) if code else b""
        index[name] = (start, middle, len(pieces))
    packed_index = zlib.compress(repr(index).encode())
    return len(packed_index).to_bytes(4, "little") + packed_index + pieces


def build(toolchain: Toolchain, compiler: Path) -> Path:
    """A directory with what `embedded.c` embeds."""
    own = PROGRAMS / "python/lib"

    def make(to: Path) -> None:
        library = fetch.cpython(toolchain) / "Lib"
        upstream = _files(library, "*.py") | _pip(toolchain)
        sources = {f"{LOCATION}/{name}": source for name, source in upstream.items()}
        sources |= {f"<frozen {name}>": upstream[name.replace(".", "/") + ".py"] for name in FROZEN}
        codes = _compile(toolchain, compiler, sources)
        # Only a traceback would read pip's source, and it would add a megabyte to every download.
        kept = {name: b"" if name.startswith("pip/") else source for name, source in upstream.items()}
        files = {name: (source, codes[f"{LOCATION}/{name}"]) for name, source in kept.items()}
        # Ours are few and mostly preloaded, so they are compiled when they are imported.
        files |= {name: (source, b"") for name, source in _files(own, "*.py").items()}
        zones = _files(fetch.wheel(toolchain, TZDATA) / "tzdata", "*")
        files |= {f"_wardian/tzdata/{name}": (data, b"") for name, data in zones.items()}
        files["_wardian/activate"] = ((library / "venv/scripts/common/activate").read_bytes(), b"")
        to.mkdir()
        (to / "library.data").write_bytes(_pack(files))
        shutil.copyfile(PROGRAMS / "python/importer.py", to / "importer.py")
        for name in FROZEN:
            (to / f"{name}.code").write_bytes(codes[f"<frozen {name}>"])

    key = digest(compiler.name, own, PROGRAMS / "python/importer.py", Path(__file__))
    return toolchain.cached(f"generated/library-{key}", make)
