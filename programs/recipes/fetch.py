"""Gets pinned sources and tools. A hash is checked wherever the file came from."""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
import urllib.request
from collections.abc import Callable
from pathlib import Path

from .toolchain import BuildError, Toolchain

CPYTHON_VERSION = "3.13.5"
CPYTHON_SHA256 = "93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640"
CPYTHON_URL = f"https://www.python.org/ftp/python/{CPYTHON_VERSION}/Python-{CPYTHON_VERSION}.tar.xz"
DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")


def _named_by_user(scratch: Path) -> Path | None:
    named = os.environ.get("WARDIAN_CPYTHON_SOURCE")
    return Path(named) if named else None


def _from_debian(scratch: Path) -> Path | None:
    """Debian 13 has the same tarball. The system's own lists and cache are left alone."""
    if not (shutil.which("apt-get") and DEBIAN_KEYRING.exists()):
        return None
    targets = ["apt-get", "indextargets", "--no-release-info", "--format", "$(REPO_URI)"]
    mirrors = subprocess.run(targets, check=True, capture_output=True, text=True).stdout.split()
    mirror = next((it for it in mirrors if it.rstrip("/").endswith("/debian")), None)
    if mirror is None:
        return None
    for directory in ("lists/partial", "cache/archives/partial"):
        (scratch / directory).mkdir(parents=True)
    (scratch / "sources.list").write_text(f"deb-src [signed-by={DEBIAN_KEYRING}] {mirror} trixie main\n")
    places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists", "Cache": "cache"}
    apt = ["apt-get", "-qq", *(f"-oDir::{option}={scratch / name}" for option, name in places.items())]
    for action in (["update"], ["source", "--download-only", "--tar-only", "python3.13"]):
        subprocess.run([*apt, *action], cwd=scratch, check=True, capture_output=True)
    return next(scratch.glob("*.orig.tar.xz"), None)


def _from_python_org(scratch: Path) -> Path | None:
    with urllib.request.urlopen(CPYTHON_URL, timeout=60) as response:
        (scratch / "download").write_bytes(response.read())
    return scratch / "download"


def _unpack_cpython(to: Path) -> None:
    faults = []
    sources: list[Callable[[Path], Path | None]] = [_named_by_user, _from_debian, _from_python_org]
    for source in sources:
        try:
            tarball = source(to.parent)
            if tarball and hashlib.sha256(tarball.read_bytes()).hexdigest() == CPYTHON_SHA256:
                with tarfile.open(tarball) as archive:
                    archive.extractall(to.parent)
                return
            faults += [f"{tarball} has another hash"] if tarball else []
        except (OSError, subprocess.CalledProcessError) as error:
            faults.append(str(error))
    advice = f"download {CPYTHON_URL} and set WARDIAN_CPYTHON_SOURCE to it, or build without the `python` feature"
    raise BuildError(f"CPython's source cannot be fetched ({'; '.join(faults)}); {advice}")


def cpython(toolchain: Toolchain) -> Path:
    return toolchain.cached(f"Python-{CPYTHON_VERSION}", _unpack_cpython)


def wheel(toolchain: Toolchain, requirement: str) -> Path:
    """A directory with one package from PyPI installed in it."""
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--disable-pip-version-check",
        "--no-deps",
        "--no-compile",
    ]
    install = [*pip, "--only-binary=:all:", requirement, "--target"]
    return toolchain.cached(requirement.replace("==", "-"), lambda to: subprocess.run([*install, to], check=True))
