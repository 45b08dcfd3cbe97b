"""Mounts that are served from Python."""

import errno
import os
import subprocess
from pathlib import Path

import pytest

from wardian import ConfigError, Entry, FileSystem, Mount, Sandbox


class Directory(FileSystem):
    """Passes each call to the host, so that a real shell can be the oracle."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def stat(self, path):
        found = self.root / path
        status = found.lstat()
        if found.is_symlink():
            return Entry("symlink", target=os.readlink(found))
        return Entry("directory" if found.is_dir() else "file", status.st_size, status.st_mode, status.st_mtime)

    def list(self, path):
        return {name: self.stat(os.path.join(path, name)) for name in os.listdir(self.root / path)}

    def read(self, path, offset, length):
        return (self.root / path).read_bytes()[offset : offset + length]


class WritableDirectory(Directory):
    def create(self, path, entry):
        if entry.kind == "symlink":
            (self.root / path).symlink_to(entry.target)
        else:
            (Path.touch if entry.kind == "file" else Path.mkdir)(self.root / path, entry.mode, exist_ok=False)

    def write(self, path, offset, data):
        with open(self.root / path, "r+b") as file:
            file.seek(offset)
            file.write(data)

    def set_length(self, path, length):
        os.truncate(self.root / path, length)

    def set_mode(self, path, mode):
        os.chmod(self.root / path, mode)

    def set_modified(self, path, seconds):
        os.utime(self.root / path, (seconds, seconds))

    def remove(self, path):
        (os.rmdir if self.stat(path).kind == "directory" else os.remove)(self.root / path)

    def rename(self, path, to):
        os.replace(self.root / path, self.root / to)


def host(directory, script):
    return subprocess.run(["bash", "-ec", script], cwd=directory, capture_output=True, check=True).stdout


@pytest.mark.parametrize("mode", ["rw", "overlay"])
def test_changes_match_a_real_shells(tmp_path, mode):
    host(tmp_path, "mkdir ours real; for d in ours real; do echo one > $d/a; echo x > $d/old; done")
    script = r"""set -e; mkdir d; mv a d/b; echo two >> d/b; printf 12345 > $'\xff'; printf 9 > $'\xff'
        ln -s d/b link; chmod 700 d/b; rm old"""
    box = Sandbox(mounts=[Mount(WritableDirectory(tmp_path / "ours"), "/workspace", mode)])
    assert box.run(script).stderr == ""
    if mode == "overlay":
        box.overlay("/workspace").apply()
    host(tmp_path / "real", script)
    show = r"find . | LC_ALL=C sort; cat link $'\xff'; find . -type f -perm -100"
    assert host(tmp_path / "ours", show) == host(tmp_path / "real", show) == box.run(show).stdout_bytes


def test_times_cross_both_ways(tmp_path):
    box = Sandbox(mounts=[Mount(WritableDirectory(tmp_path), "/workspace", "rw")])
    box.run("touch -d @-86400 f")
    assert (tmp_path / "f").stat().st_mtime == -86400 and box.run("stat -c %Y f").stdout == "-86400\n"


def test_the_rules_of_a_mount_apply(tmp_path):
    (tmp_path / ".env").write_text("secret")
    box = Sandbox(mounts=[Mount(WritableDirectory(tmp_path), "/workspace", "rw", deny=[".env"], quota="10k")])
    assert box.run("ls -A; cat .env").stdout == "" and "quota" in box.run("seq 100000 > big").stderr
    assert "Read-only" in Sandbox(mounts=[Mount(Directory(tmp_path), "/data", "rw")]).run("touch /data/f").stderr
    with pytest.raises(ConfigError, match="a path or a FileSystem"):
        Sandbox(mounts=[Mount({}, "/data")])


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (PermissionError("private detail"), "Permission denied"),
        (OSError(errno.ENOSPC, "private detail"), "No space left on device"),
        (KeyError("private detail"), "Input/output error"),
    ],
)
def test_a_script_sees_only_the_kind_of_a_failure(tmp_path, caplog, error, shown):
    class Failing(Directory):
        def read(self, path, offset, length):
            raise error

    (tmp_path / "f").write_text("x")
    assert Sandbox(mounts=[Mount(Failing(tmp_path), "/workspace")]).run("cat f").stderr == f"cat: f: {shown}\n"
    assert ("private detail" in caplog.text) == (not isinstance(error, OSError))
