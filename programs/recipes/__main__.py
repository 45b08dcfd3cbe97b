"""Usage: python3 -m recipes --zig ZIG --libc DIR --cache DIR --out DIR NAME..."""

from __future__ import annotations

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from . import notices, python, sqlite
from .toolchain import BuildError, Toolchain

RECIPES = {"python3": python.build, "sqlite3": sqlite.build}


def main() -> int:
    parser = argparse.ArgumentParser(description="Builds the bundled programs.")
    parser.add_argument("--zig", type=Path, required=True)
    parser.add_argument("--libc", type=Path, required=True, help="Rust's library directory for wasm32-wasip1")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("names", nargs="+", choices=RECIPES)
    options = parser.parse_args()
    toolchain = Toolchain(options.zig, options.libc, options.cache)
    options.out.mkdir(parents=True, exist_ok=True)
    try:
        for name in options.names:
            shutil.copyfile(RECIPES[name](toolchain), options.out / f"{name}.wasm")
        if "python3" in options.names:
            (options.out / "NOTICES").write_bytes(notices.of_python(toolchain).encode())
    except (BuildError, OSError, subprocess.CalledProcessError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
