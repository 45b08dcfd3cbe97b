"""Compiles and links C for wasm32-wasip1. Each result is kept in the cache under a hash of all that went into it."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

PROGRAMS = Path(__file__).resolve().parent.parent

C_FLAGS = [
    *("-target", "wasm32-wasi", "-O2", "-g0", "-fno-sanitize=all", "-DNDEBUG"),
    *("-msimd128", "-mbulk-memory", "-mnontrapping-fptoint"),
    *("-D_WASI_EMULATED_SIGNAL", "-D_WASI_EMULATED_GETPID", "-D_WASI_EMULATED_PROCESS_CLOCKS"),
]


class BuildError(Exception):
    """Its message says what to do."""


class Unit(NamedTuple):
    """A C file, and how to compile it."""

    source: Path
    flags: Sequence[str | Path] = ()


def digest(*parts: str | bytes | Path) -> str:
    """A path stands for its content, and a directory for all the files below it."""
    hasher = hashlib.sha256()
    for part in parts:
        if isinstance(part, Path) and part.is_dir():
            files = sorted(path for path in part.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
            part = digest(*(it for path in files for it in (path.relative_to(part).as_posix(), path)))
        data = part.read_bytes() if isinstance(part, Path) else part.encode() if isinstance(part, str) else part
        hasher.update(hashlib.sha256(data).digest())
    return hasher.hexdigest()[:32]


class Toolchain:
    def __init__(self, zig: Path, rust_libraries: Path, cache: Path) -> None:
        self.zig, self.cache = zig, cache
        self.libc = rust_libraries / "self-contained"
        self.builtins = next(rust_libraries.glob("libcompiler_builtins-*.rlib"))

    def cached(self, name: str, make: Callable[[Path], object]) -> Path:
        """The file or directory `name`. `make` is given a path to make it at, and an unfinished one is never found."""
        path = self.cache / name
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
                make(Path(scratch) / path.name)
                if not path.exists():
                    (Path(scratch) / path.name).replace(path)
        return path

    def own(self, relative: str) -> Path:
        """A copy of one of our files or directories. Its path changes with its content, and not with the checkout's."""
        source = PROGRAMS / relative
        copy = shutil.copytree if source.is_dir() else shutil.copyfile
        return self.cached(f"own/{digest(source)}/{source.name}", lambda to: copy(source, to))

    def run_zig(self, *arguments: str | Path) -> None:
        with tempfile.TemporaryDirectory(dir=self.cache) as scratch:
            caches = {"ZIG_GLOBAL_CACHE_DIR": str(self.cache / "zig"), "ZIG_LOCAL_CACHE_DIR": scratch}
            done = subprocess.run([self.zig, *arguments], env={**os.environ, **caches}, capture_output=True, text=True)
        if done.returncode != 0:
            raise BuildError(f"zig {arguments[0]} failed:\n{done.stderr}")

    def compile(self, units: Iterable[Unit]) -> list[Path]:
        """Every path in a unit must be in the cache, where a path names its content."""

        def compile_one(unit: Unit) -> Path:
            # `__FILE__` would show the builder's home to scripts.
            flags = [*C_FLAGS, f"-ffile-prefix-map={self.cache}=", *unit.flags]
            key = digest(*map(str, [self.zig, *flags, unit.source]))
            name = f"objects/{unit.source.stem}-{key}.o"
            return self.cached(name, lambda to: self.run_zig("cc", *flags, "-c", unit.source, "-o", to))

        with ThreadPoolExecutor(int(os.environ.get("NUM_JOBS", os.cpu_count() or 1))) as pool:
            jobs = [pool.submit(compile_one, unit) for unit in units]
        faults = [str(job.exception()) for job in jobs if job.exception()]
        if faults:
            raise BuildError("\n".join(faults))
        return [job.result() for job in jobs]

    def link(self, name: str, objects: Sequence[Path], flags: Sequence[str]) -> Path:
        """With Rust's build of wasi-libc: under Zig's, CPython never gets past `pthread_key_delete`."""
        # With the stack first, overflowing it traps.
        arguments = ["--stack-first", "--strip-all", *flags, *objects, self.libc / "libc.a", self.builtins]
        key = digest(*map(str, arguments), self.libc / "libc.a")
        return self.cached(
            f"linked/{name}-{key}.wasm", lambda to: self.run_zig("wasm-ld", *map(str, arguments), "-o", to)
        )

    def crates(self) -> Path:
        """A directory with each crate of `sources/Cargo.toml`."""
        manifest = PROGRAMS / "sources/Cargo.toml"
        vendor = [os.environ.get("CARGO", "cargo"), "vendor", "--quiet", "--locked", "--respect-source-config"]
        name = f"crates-{digest(manifest.with_suffix('.lock'))}"
        return self.cached(
            name, lambda to: subprocess.run([*vendor, "--manifest-path", manifest, to], check=True, stdout=sys.stderr)
        )
