"""Installs the package in each way, into a new environment outside the checkout, and runs the README's example.

Run `cargo xtask dist` first. The sdist and git installs each compile everything, and git takes what is committed.
"""

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_WHEEL_BYTES = 15_000_000
SOURCES = {"wheel": "wardian-*.whl", "sdist": "wardian-*[0-9].tar.gz", "git": None}
FIRST_RUN = """
import time
start = time.perf_counter()
import wardian
assert wardian.Sandbox().run("echo hi").stdout == "hi\\n"
print(f"{(time.perf_counter() - start) * 1e3:.0f} ms")
"""


def requirement(source: str, dist: Path) -> str:
    if (pattern := SOURCES[source]) is None:
        return f"git+{ROOT.as_uri()}"
    if len(found := list(dist.glob(pattern))) != 1:
        sys.exit(f"{dist} should hold one {pattern}; run `cargo xtask dist`")
    return str(found[0].resolve())


def check(source: str, package: str, scratch: Path) -> None:
    venv.create(scratch / "venv", with_pip=True)
    programs, cache = scratch / "venv" / ("Scripts" if os.name == "nt" else "bin"), scratch / "cache"
    env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "WARDIAN"))}

    def run(program: str, *args: str) -> str:
        options = {**env, "WARDIAN_CACHE": str(cache)}
        return subprocess.check_output([programs / program, *args], cwd=scratch, env=options, text=True).strip()

    start = time.monotonic()
    run("python", "-m", "pip", "install", "--quiet", "--no-cache-dir", package)
    print(f"{source}: installed in {time.monotonic() - start:.0f} s; first import and run:", end=" ", flush=True)
    print(run("python", "-c", FIRST_RUN))
    example, *_ = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    run("python", "-c", example)
    if run("wardian", "run", "-c", "echo hi") != "hi":
        sys.exit("the wardian command does not run a script")
    print(f"{source}: the README's example and the command work")
    if source == "wheel" and any(cache.glob("*.cwasm")):
        sys.exit("the wheel compiled its guest")
    if source == "wheel" and (size := os.path.getsize(package)) > MAX_WHEEL_BYTES:
        sys.exit(f"the wheel has {size:,} bytes, and may have {MAX_WHEEL_BYTES:,}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--dist", type=Path, default=ROOT / "target/dist", help="where the wheel and the sdist are")
    options = parser.parse_args()
    for source in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            check(source, requirement(source, options.dist), Path(scratch))


if __name__ == "__main__":
    main()
