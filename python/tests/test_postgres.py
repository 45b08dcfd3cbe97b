"""The PostgreSQL store, against a real server that these tests start."""

import glob
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import wardian

ROOT = Path(__file__).parents[2]


def find_programs(scratch):
    """The system's, or else conda-forge's."""
    installed = [shutil.which("initdb"), *glob.glob("/usr/lib/postgresql/*/bin/initdb")]
    if found := next(filter(None, installed), None):
        return Path(found).parent
    if not shutil.which("micromamba"):
        pytest.skip("needs PostgreSQL, or micromamba to install it")
    prefix = scratch / "programs"
    subprocess.run(["micromamba", "create", "-yq", "-c", "conda-forge", "-p", prefix, "postgresql"], check=True)
    return prefix / "bin"


class Server:
    """It listens only on a socket in its own directory."""

    def __init__(self, scratch):
        self.programs, self.data = find_programs(scratch), scratch / "data"
        self.url = f"host={scratch} user=wardian dbname=postgres"
        # It refuses to run as root.
        self.user = "nobody" if os.getuid() == 0 else None
        if self.user:
            shutil.chown(scratch, self.user)
        self.run("initdb", "--username=wardian", "--auth=trust", "--no-sync")
        self.control("start", "-o", f"-c listen_addresses='' -c fsync=off -k {scratch}")

    def run(self, program, *arguments):
        command = [self.programs / program, "-D", self.data, *arguments]
        subprocess.run(command, user=self.user, cwd=self.data.parent, check=True, stdout=subprocess.DEVNULL)

    def control(self, *arguments):
        self.run("pg_ctl", "-l", self.data / "log", *arguments)


@pytest.fixture(scope="module")
def server():
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        yield server
        server.control("stop", "-m", "immediate")


def test_sessions_are_shared_and_locked(server):
    first, second = wardian.Store.postgres(server.url), wardian.Store.postgres(server.url)
    with first.session("é s") as box:
        box.run("x=1; head -c 1000000 /dev/urandom > f")
        data = box.read_file("f")
        for store in (first, second):
            with pytest.raises(wardian.BusyError):
                store.remove("é s")
    second.fork("é s", "copy")
    second.remove("é s")
    with first.session("copy") as box:
        assert (box.run("echo $x").stdout, box.read_file("f")) == ("1\n", data)


def test_a_session_whose_lock_was_lost_is_never_written(server):
    store = wardian.Store.postgres(server.url)
    box = store.session("lost")
    box.run("echo 1 > f")
    server.control("restart", "-m", "fast")
    with wardian.Store.postgres(server.url).session("lost") as other:
        other.run("echo 2 >> f")
    for _ in range(2):
        with pytest.raises(OSError, match="PostgreSQL"):
            box.write_file("f", "stale")
    box.close()
    assert store.session("lost").read_file("f") == b"1\n2\n"


BUDGET = 30
# It kills itself at the given step: an audit record, or just before or after an effect.
WORKER = f"""
import itertools, os, signal, sys, wardian
url, effects, conversation, last_step = sys.argv[1:]
steps = itertools.count()

def step(*_):
    if next(steps) == int(last_step):
        os.kill(os.getpid(), signal.SIGKILL)

def effect(_):
    step()
    with open(effects, "a") as file:
        file.write(" ".join(wardian.current_call()[:2]) + "\\n")
    step()

tools = [wardian.Tool("spend", effect), wardian.Tool("wire", effect)]
allow = [wardian.Allow("spend", max_calls={BUDGET}), wardian.Allow("wire", ask=True)]
conversations = wardian.Store.postgres(url).conversations("acme", tools=tools, allow=allow, audit=wardian.Audit(step))
for _ in range(3):
    with conversations.open(conversation) as box:
        for call in box.waiting:
            box.approve(call)
            step()
        box.resume() if box.suspended else box.run("tool spend; tool spend; tool wire; tool spend")
"""


def test_processes_that_are_killed_never_overspend_or_repeat_an_approved_call(server, tmp_path):
    environment, draw = {**os.environ, "PYTHONPATH": str(ROOT / "python")}, random.Random(23)

    def work(plan):
        command = [sys.executable, "-c", WORKER, server.url, tmp_path / "effects", *plan]
        return subprocess.run(command, env=environment).returncode

    plans = [(draw.choice("abc"), str(draw.randrange(45))) for _ in range(32)]
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(work, plans)) == {0, -signal.SIGKILL}
    ids, tools = zip(*map(str.split, (tmp_path / "effects").read_text().splitlines()), strict=True)
    assert len(set(ids)) == len(ids)
    assert BUDGET // 2 <= Counter(tools)["spend"] <= BUDGET and Counter(tools)["wire"] >= 5
    with (
        wardian.Store.postgres(server.url)
        .conversations("acme", allow=[wardian.Allow("spend", max_calls=BUDGET)])
        .open("d") as box
    ):
        assert box.policy.decide("spend", {}).reason == "budget"
