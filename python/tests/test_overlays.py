"""Overlays and the defaults of mounts."""

import sqlite3
from pathlib import Path

import pytest

import wardian
from wardian import Mount, Sandbox


def test_some_changes_are_merged_some_dropped_and_conflicts_named(tmp_path: Path) -> None:
    repo = tmp_path / "repo"
    repo.mkdir()
    for name, text in [("merged", "1\n2\n"), ("clash", "1\n"), (".gitignore", "*.log\n")]:
        (repo / name).write_text(text)
    store, mounts = wardian.Store(tmp_path / "store.db"), [Mount(repo, "/workspace", "overlay")]
    with store.session("s", mounts=mounts) as box:
        assert box.run("sed -i s/1/one/ merged clash; touch new a.log; sleep 9 &").killed_jobs
    (repo / "merged").write_text("1\n2\nuser\n")
    (repo / "clash").write_text("user\n")
    with store.session("s", mounts=mounts) as box:
        overlay = box.overlay("/workspace")
        assert overlay.left_out() == [Path("a.log")] and b"user" not in overlay.diff()
        with pytest.raises(wardian.ConflictError, match=r"^nothing was applied") as raised:
            overlay.apply()
        assert raised.value.paths == [Path("clash")]
        overlay.discard("clash")
        assert overlay.apply(Path("merged")) == [(Path("merged"), "modified", False)]
        assert [change.path for change in overlay.changes()] == [Path("new")]
    assert (repo / "merged").read_text() == "one\n2\nuser\n"


def test_a_secret_file_is_read_only_if_it_is_shown(tmp_path: Path) -> None:
    for name in (".env", ".env.test"):
        (tmp_path / name).write_text("x")
    box = Sandbox(mounts=[Mount(tmp_path, "/workspace", show=[".env.test"])])
    assert box.read_file(".env.test") == b"x"
    with pytest.raises(PermissionError, match="`show`"):
        box.read_file(".env")


def test_a_run_that_cannot_be_saved_still_gives_its_result(tmp_path: Path) -> None:
    store, database = wardian.Store(tmp_path / "store.db"), sqlite3.connect(tmp_path / "store.db")
    database.executescript(
        "create trigger full before insert on entries when new.key like 'chunk/%' "
        "begin select raise(fail, 'disk full'); end"
    )
    with store.session("s") as box, pytest.raises(OSError, match="disk full") as raised:
        box.run("echo hi")
    assert vars(raised.value)["result"].stdout == "hi\n"
    database.close()
