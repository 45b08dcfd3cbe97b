"""The example on Ray, and the code in the manual."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import wardian

ROOT = Path(__file__).parents[2]


def test_budgets_and_approvals_stay_single_across_ray_workers():
    env = {**os.environ, "PYTHONPATH": str(Path(wardian.__file__).parents[1]), "RAY_USAGE_STATS_ENABLED": "0"}
    # Despite its name, this keeps Ray on the loopback address on every system.
    env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    done = subprocess.run([sys.executable, ROOT / "examples/on_ray.py"], env=env, capture_output=True, text=True)
    assert done.stdout.splitlines()[-3:] == [
        "3 of 8 refunds were made",
        "refunded 5000",
        "refund: denied: it has been approved or denied before",
    ], done.stderr


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/amla-migration.md"])
def test_the_manual_is_true(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec", dont_inherit=True), {})
