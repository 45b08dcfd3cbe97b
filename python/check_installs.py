"""Installs each package outside the checkout, and runs the README's example and a job in every language.

Run `cargo xtask dist` first. The sdist and git installs each compile everything, and git takes what is committed.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import time
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_WHEEL_BYTES = 50_000_000
PRECOMPILED = {"wheel": "wardian-*.whl", "npm": "wardian-*.tgz", "archive": "wardian-*-*-*.tar.gz"}
FROM_GIT = dict.fromkeys(("pip-git", "npm-git", "cargo-git"))
SOURCES = {**PRECOMPILED, "sdist": "wardian-*[0-9].tar.gz", **FROM_GIT}
FIRST_RUN = """
import time
start = time.perf_counter()
import wardian
assert wardian.Sandbox().run("echo hi").stdout == "hi\\n"
print(f"{(time.perf_counter() - start) * 1e3:.0f} ms")
"""
# Each language adds one to what the last gave.
JOB = """
set -e
cd /tmp
echo 'const n: number = +require("fs").readFileSync(0, "utf8"); console.log(n + 1)' > add.ts
printf 'all:\\n\\t@sqlite3 :memory: "select 1"\\n' > Makefile
git init -q . && git add add.ts
make | node add.ts | python3 -c 'print(int(input()) + 1)' | jq '. + 1' > /workspace/sum
git ls-files
"""


class Place:
    """A directory with a cache of its own, and none of the checkout's settings."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.cache = directory, directory / "cache"
        kept = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHON", "WARDIAN"))}
        self.env = {**kept, "WARDIAN_CACHE": str(self.cache)}

    def run(self, *command: str | Path) -> str:
        return subprocess.check_output(command, cwd=self.directory, env=self.env, text=True).strip()


def program(name: str, directory: Path | None = None) -> str:
    """With its suffix on Windows."""
    return shutil.which(name, path=directory) or sys.exit(f"{name} is not in {directory or 'PATH'}")


def readme_example(language: str) -> str:
    blocks: list[str] = re.findall(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    return blocks[0]


def find_package(source: str, dist: Path) -> str:
    if (pattern := SOURCES[source]) is None:
        return f"git+{ROOT.as_uri()}"
    if len(found := list(dist.glob(pattern))) != 1:
        sys.exit(f"{dist} should hold one {pattern}; run `cargo xtask dist`")
    return str(found[0].resolve())


def install_with_pip(package: str, place: Place) -> Path:
    """Like the other installers, gives the directory of the command."""
    venv.create(place.directory / "venv", with_pip=True)
    programs = place.directory / "venv" / ("Scripts" if os.name == "nt" else "bin")
    python = program("python", programs)
    place.run(python, "-m", "pip", "install", "--quiet", "--no-cache-dir", package)
    print("first import and run:", place.run(python, "-c", FIRST_RUN))
    place.run(python, "-c", readme_example("python"))
    return programs


def install_with_npm(package: str, place: Place) -> Path:
    (place.directory / "package.json").write_text("{}")
    (place.directory / "main.mjs").write_text(readme_example("js"), encoding="utf-8")
    place.run(program("npm"), "install", "--no-audit", "--no-fund", package)
    if place.run(program("node"), "main.mjs") != "40":
        sys.exit("the README's example does not print 40")
    return place.directory / "node_modules/.bin"


def install_with_cargo(package: str, place: Place) -> Path:
    repository = package.removeprefix("git+")
    place.run(program("cargo"), "install", "--quiet", "--locked", "--root", ".", "--git", repository, "wardian-cli")
    return place.directory / "bin"


def unpack(package: str, place: Place) -> Path:
    shutil.unpack_archive(package, place.directory)
    return place.directory / Path(package).name.removesuffix(".tar.gz")


def check_job(command: str, place: Place) -> None:
    (place.directory / "job.sh").write_text(JOB)
    (place.directory / "work").mkdir()
    printed = place.run(command, "run", "--mount", "work:/workspace:overlay", "--apply", "job.sh")
    if (printed, (place.directory / "work/sum").read_text()) != ("add.ts", "4\n"):
        sys.exit("the job gave a wrong answer")


def released_code(dist: Path) -> list[bytes]:
    """The native code in the archive, which is also what the wheel's files unpack to."""
    with tarfile.open(find_package("archive", dist)) as archive:
        files = (archive.extractfile(member) for member in archive if member.name.endswith(".cwasm"))
        return [file.read() for file in files if file]


def check_precompiled(source: str, package: str, place: Place) -> None:
    unpacked = released_code(Path(package).parent) if source == "wheel" else []
    compiled = sum(path.read_bytes() not in unpacked for path in place.cache.glob("*.cwasm"))
    # The wheel leaves out sqlite3's.
    if compiled > (1 if source == "wheel" else 0):
        sys.exit("it compiled WebAssembly that it should have brought compiled")
    if not any(place.directory.rglob("THIRD-PARTY-NOTICES")):
        sys.exit("it has no THIRD-PARTY-NOTICES")
    if source == "wheel" and (size := os.path.getsize(package)) > MAX_WHEEL_BYTES:
        sys.exit(f"the wheel has {size:,} bytes, and may have {MAX_WHEEL_BYTES:,}")


def check(source: str, package: str, place: Place) -> None:
    print(f"{source}: installing {package}", flush=True)
    start = time.monotonic()
    others = {"npm": install_with_npm, "npm-git": install_with_npm, "cargo-git": install_with_cargo, "archive": unpack}
    install = others.get(source, install_with_pip)
    check_job(program("wardian", install(package, place)), place)
    if source in PRECOMPILED:
        check_precompiled(source, package, place)
    print(f"{source}: installed and tried in {time.monotonic() - start:.0f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SOURCES, default=SOURCES)
    parser.add_argument("--dist", type=Path, default=ROOT / "target/dist", help="where the packages are")
    options = parser.parse_args()
    for source in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            check(source, find_package(source, options.dist), Place(Path(scratch)))


if __name__ == "__main__":
    main()
