"""The example on Ray, and the code in the manual."""

import os
import re
import runpy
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


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/production.md", "docs/amla-migration.md"])
def test_the_manual_is_true(page):
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.S)
    assert blocks
    exec(compile("\n".join(blocks), page, "exec", dont_inherit=True), {})


def test_the_figures_for_agentdojo_are_the_manuals(capsys):
    runpy.run_path(ROOT / "examples/labels/replay.py", run_name="__main__")
    assert capsys.readouterr().out in (ROOT / "docs/capabilities.md").read_text()


def test_the_service_keeps_tenants_apart_and_an_approval_outlasts_it(tmp_path):
    from fastapi.testclient import TestClient

    service, paid = runpy.run_path(ROOT / "examples/service/service.py"), []
    users = {"k1": service["User"]("acme", "ada"), "k2": service["User"]("bolt", "bob")}

    def post(key, path, **body):
        store, audit = wardian.Store(tmp_path / "store"), wardian.Audit(tmp_path / "audit")
        app = service["create_app"](store, audit, users, lambda *it: paid.append(it[:2]))
        return TestClient(app).post(f"/conversations/{path}", json=body, headers={"Authorization": f"Bearer {key}"})

    spend = "ls; touch mine; tool refund --amount 50 > /dev/null"
    ran = [post(*it, code=spend).json() for it in [("k1", "a/runs"), ("k2", "a/runs"), ("k1", "b/runs")]]
    assert [(it["stdout"], it["status"]) for it in ran] == [("", 0)] * 3
    (call,) = post("k1", "a/runs", code=spend).json()["waiting"]
    assert post("k1", "a/runs", code="ls").status_code == 409 and post("k3", "a/runs", code="ls").status_code == 401
    answers = [post(key, f"a/approvals/{call['id']}", approved=True).status_code for key in ("k2", "k1", "k1")]
    assert answers == [404, 200, 404] and paid == [("acme", 50), ("bolt", 50), ("acme", 50), ("acme", 50)]
    assert '"fields":{"tenant":"acme"}' in next(it for it in (tmp_path / "audit").open() if '"by":"ada"' in it)
