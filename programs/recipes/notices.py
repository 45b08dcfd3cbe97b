"""The licences of what is linked into the programs. SQLite is in the public domain."""

from __future__ import annotations

import zipfile

from . import fetch, python_library
from .toolchain import Toolchain


def of_python(toolchain: Toolchain) -> str:
    cpython, crates = fetch.cpython(toolchain), toolchain.crates()
    libc = toolchain.zig.parent / "lib/libc/wasi"
    files = {
        "wasi-libc, which is in the guest and in every program": libc / "LICENSE",
        "wasi-libc's MIT licence": libc / "LICENSE-MIT",
        "musl, inside wasi-libc": libc / "libc-top-half/musl/COPYRIGHT",
        "cloudlibc, inside wasi-libc": libc / "libc-bottom-half/cloudlibc/LICENSE",
        "CPython, and the software that it incorporates": cpython / "Doc/license.rst",
        "zlib": crates / "libz-sys/src/zlib/LICENSE",
        "bzip2": crates / "bzip2-sys/bzip2-1.0.8/LICENSE",
        "liblzma": crates / "liblzma-sys/xz/COPYING.0BSD",
        "tzdata": next(fetch.wheel(toolchain, python_library.TZDATA).glob("*.dist-info/licenses/LICENSE")),
    }
    texts = {name: path.read_bytes() for name, path in files.items()}
    with zipfile.ZipFile(python_library.pip_wheel(toolchain)) as wheel:
        texts["pip"] = wheel.read(next(name for name in wheel.namelist() if name.endswith("licenses/LICENSE.txt")))
        texts["The packages inside pip, each under its own licence"] = wheel.read("pip/_vendor/vendor.txt")
    return "".join(f"\n==== {name}\n\n{text.decode()}" for name, text in texts.items())
