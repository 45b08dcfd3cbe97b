"""Stored sessions under shared policies, and across a fork."""

import os
import subprocess
import sys

import pytest

import wardian


def pay() -> bool:
    return True


def test_sessions_share_a_policy_and_end_with_it(tmp_path):
    store, policy = wardian.Store(tmp_path / "store.db"), wardian.Policy([wardian.Allow("pay", max_calls=2)])
    sessions = [store.session(name, tools=[pay], policy=policy) for name in "abc"]
    assert [box.run("tool pay").status for box in sessions] == [0, 0, 126]
    policy = wardian.Policy(["pay"])
    box = store.session("d", tools=[pay], policy=policy)
    policy.revoke()
    assert "revoked" in box.run("tool pay").stderr


def test_except_leaves_a_tool_out():
    assert wardian.Policy([wardian.Allow("**", except_=["pay"])]).decide("pay", {}).reason == "no_grant"


FORKING = """
import os, sys, wardian
store = wardian.Store(sys.argv[1])
held = store.session("held")
(from_child, to_parent), (from_parent, to_child) = os.pipe(), os.pipe()
if os.fork() == 0:
    try:
        held.run("true")
    except wardian.BusyError as error:
        print(error, flush=True)
    held.close()
    box = store.session("child")
    box.run("echo 1 > f")
    os.write(to_parent, b".")
    os.read(from_parent, 1)
    box.run("echo 2 >> f")
    os._exit(0)
os.close(to_parent)
os.read(from_child, 1)
try:
    store.session("held")
except wardian.BusyError as error:
    print(error, flush=True)
held.close()
del held, store  # The parent's last connection goes, while the child still writes.
os.write(to_child, b".")
os.wait()
print(wardian.Store(sys.argv[1]).session("child").run("cat f").stdout, end="")
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_store_works_on_both_sides_of_a_fork(tmp_path):
    environment = {**os.environ, "PYTHONPATH": os.path.dirname(wardian.__path__[0])}
    command = [sys.executable, "-c", FORKING, tmp_path / "store.db"]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
    assert ran.stdout == 'session "held" is in use by another process\n' * 2 + "1\n2\n", ran.stderr
