import shutil
import subprocess
from pathlib import Path

import pytest
from support import HERE, ROOT, Place


@pytest.fixture
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture
def place(tmp_path: Path) -> Place:
    return Place(tmp_path)


@pytest.fixture(scope="session")
def node() -> Path:
    """A copy of the directory `node`, with its locked packages installed."""
    directory, locked = ROOT / "target/mcp-node", (HERE / "node/package-lock.json").read_bytes()
    shutil.copytree(HERE / "node", directory, dirs_exist_ok=True)
    stamp = directory / "node_modules/made-from"
    if not stamp.exists() or stamp.read_bytes() != locked:
        subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=directory, check=True)
        stamp.write_bytes(locked)
    return directory
