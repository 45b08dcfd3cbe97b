"""Runs, files, snapshots and the settings of a sandbox."""

import copy
import gc
import http.server
import json
import subprocess
import sys
import threading
import weakref
from pathlib import Path

import pytest

import wardian
from wardian import Allow, Sandbox


def ping() -> str:
    return "pong"


def test_a_run_gives_text_bytes_and_status():
    result = Sandbox().run(r"printf 'a\xff'; echo oops >&2; exit 3")
    assert (result.stdout, result.stdout_bytes, result.stderr, result.status) == ("a\ufffd", b"a\xff", "oops\n", 3)
    assert not result.success and result.stopped is None


def test_options_of_a_run_reach_the_script():
    box = Sandbox(env={"REGION": "eu"})
    assert box.run('echo "$REGION $2 $(cat)"', args=["a", "b"], stdin="in").stdout == "eu b in\n"
    assert box.run("return [1, 2].length", lang="javascript").stdout == "2\n"


def test_files_cross_both_ways():
    box = Sandbox()
    box.write_file("data/in.csv", b"a,b\n")
    box.run("tr , ';' < data/in.csv > data/out.csv")
    assert box.read_file(Path("/workspace/data/out.csv")) == b"a;b\n"
    box.remove_file("data/in.csv")
    assert box.list_directory("data") == ["out.csv"]
    with pytest.raises(FileNotFoundError):
        box.read_file("data/in.csv")
    with pytest.raises(TypeError):
        box.write_file("number", 5)


def test_fork_snapshot_and_reset():
    box = Sandbox()
    box.run("x=1; echo one > f")
    twin, saved = copy.deepcopy(box), box.snapshot()
    box.reset()
    twin.hibernate()
    assert box.run("echo $x; cat f").stdout == "\n"
    assert twin.run("echo $x; cat f").stdout == Sandbox.restore(saved).run("echo $x; cat f").stdout == "1\none\n"


def test_a_keyed_snapshot_needs_its_key():
    saved = Sandbox(snapshot_key=b"one").snapshot()
    with pytest.raises(wardian.StorageError):
        Sandbox.restore(saved, snapshot_key=b"two")


def test_a_limit_ends_the_run_and_not_the_sandbox():
    box = Sandbox(limits={"timeout": 0.2, "output": 1000})
    assert box.run("while :; do :; done").stopped == "timeout"
    assert box.run("yes", timeout=30).stopped == "output"
    assert box.run("echo ok", timeout=30).stdout == "ok\n"


@pytest.mark.parametrize(
    "options",
    [
        {"limits": {"memry": 1}},
        {"limits": {"memory": "1KiB"}},
        {"allow": [Allow("a", where={"n": "<=ten"})]},
        {"allow": [Allow("a", max_calls=-1)]},
        {"allow": Allow("a")},
        {"env": {"a b": "c"}},
        {"tools": [lambda: 1]},
        {"tools": [{"name": "a"}]},
    ],
)
def test_a_setting_that_cannot_be_applied_is_refused(options):
    with pytest.raises(wardian.ConfigError):
        Sandbox(**options)


def test_misspelt_options_are_refused():
    with pytest.raises(TypeError, match="alow"):
        Sandbox(alow=[])
    with pytest.raises(TypeError, match="timout"):
        Sandbox().run(":", timout=1)
    with pytest.raises(wardian.ConfigError, match="perl"):
        Sandbox().run(":", lang="perl")


def test_closing_or_dropping_frees_the_slot():
    engine = wardian.Engine(max_sandboxes=1)
    with Sandbox(engine=engine) as first:
        first.run(":")
        with pytest.raises(wardian.EngineError, match="max_sandboxes"):
            [box.run(":") for box in [Sandbox(engine=engine) for _ in range(3)]]
    with pytest.raises(wardian.ClosedError):
        first.run(":")
    for _ in range(3):
        assert Sandbox(engine=engine).run(":").success


def test_a_sandbox_in_a_cycle_with_its_tool_is_collected():
    class Agent:
        def __init__(self):
            self.box = Sandbox(tools=[self.hello])

        def hello(self): ...

    agent = weakref.ref(Agent())
    gc.collect()
    assert agent() is None


def test_a_fixed_clock_and_seed_repeat():
    system = {"clock": "2026-01-01T00:00:00Z", "random": 7}
    first, second = (Sandbox(system=system).run("date +%F; echo $RANDOM").stdout for _ in range(2))
    assert first == second and first.startswith("2026-01-01\n")


def test_a_manifest_grants_python_tools(tmp_path):
    (tmp_path / "wardian.toml").write_text('[[allow]]\ntool = "ping"\nmax_calls = 1\n')
    box = Sandbox(manifest=tmp_path / "wardian.toml", tools=[ping])
    assert [box.run("tool ping").status for _ in range(2)] == [0, 126]


def test_an_overlay_reaches_the_host_only_when_applied(tmp_path):
    (tmp_path / "a.txt").write_text("old\n")
    (tmp_path / ".env").write_text("secret\n")
    box = Sandbox(mounts=[wardian.Mount(tmp_path, "/workspace/repo", "overlay", deny=[".env"])])
    assert box.run("ls -A repo; echo new > repo/a.txt").stdout == "a.txt\n"
    overlay = box.overlay("/workspace/repo")
    assert overlay.changes() == [(Path("a.txt"), "modified", False)] and b"+new" in overlay.diff()
    assert (tmp_path / "a.txt").read_text() == "old\n"
    overlay.apply()
    assert (tmp_path / "a.txt").read_text() == "new\n"


def test_a_directory_is_exported(tmp_path):
    box = Sandbox()
    box.write_file("out/a", "1")
    assert box.export_directory("/workspace/out", tmp_path / "out") == []
    assert (tmp_path / "out/a").read_text() == "1"


def test_a_credential_is_added_outside_the_sandbox():
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_response(204)
            self.end_headers()

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        rule = wardian.Net(f"{url}/v1/", credentials={"Authorization": ("Bearer ", "hunter2-token")})
        box = Sandbox(net=[rule])
        assert [box.run(f"curl -s {url}/{path}").status for path in ("v1/a", "v2/a")] == [0, 7]
    assert seen == ["Bearer hunter2-token"] and "hunter2" not in repr(rule)


def test_the_audit_log_is_chained(tmp_path):
    audit = wardian.Audit(path := tmp_path / "audit.jsonl")
    Sandbox(tools=[ping], audit=audit).run("tool ping")
    assert wardian.Audit.verify(path) == audit.head
    path.write_text(path.read_text().replace("denied", "allowed"))
    with pytest.raises(wardian.StorageError, match="line"):
        wardian.Audit.verify(path)


def test_an_alert_stops_the_run_and_reaches_the_audit_callback():
    lines = []
    box = Sandbox(tools=[ping], audit=wardian.Audit(lines.append), alerts=[wardian.Alert("denied", 2, 60, "stop")])
    result = box.run("while :; do tool ping; done")
    assert result.stopped == "alert" and len(result.alerts) == 1
    assert "alert" in [json.loads(line)["event"] for line in lines]


def test_check_and_the_prompt_know_the_grants():
    box = Sandbox(tools=[ping], allow=["ping"])
    report = box.check("tool ping\nnosuchcommand")
    assert report.tools == ["ping"] and not report.passes and report.findings[-1].line == 2
    assert "ping" in box.system_prompt()


def test_a_recording_replays_without_its_tools(tmp_path):
    result = Sandbox(tools=[ping], allow=["ping"]).run("tool ping; echo $RANDOM", record=tmp_path / "run")
    assert wardian.Engine(max_sandboxes=1).replay((tmp_path / "run").read_bytes()).stdout == result.stdout


def test_a_stored_session_keeps_files_and_spending(tmp_path):
    store, options = wardian.Store(tmp_path / "store.db"), {"tools": [ping], "allow": [Allow("ping", max_calls=1)]}
    with store.session("a", **options) as box:
        box.run("tool ping > out")
        box.write_file("note", "kept")
        with pytest.raises(wardian.BusyError):
            store.session("a")
    store.fork("a", "b")
    store.remove("a")
    with store.session("b", **options) as box:
        result = box.run("cat out note; tool ping")
        assert (result.stdout, result.status, box.interrupted) == ('"pong"\nkept', 126, [])
    assert [session.name for session in store.sessions()] == store.expire(0) == ["b"]


def test_the_command_line_is_included():
    command = [sys.executable, "-m", "wardian", "run", "-c", "rev; exit 4"]
    done = subprocess.run(command, input="abc\n", capture_output=True, text=True, cwd=Path(wardian.__file__).parents[1])
    assert (done.stdout, done.returncode) == ("cba\n", 4)
