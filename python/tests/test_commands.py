"""What an embedder adds to a sandbox: commands, programs, packages and directories."""

from __future__ import annotations

import pickle
import zipfile
from pathlib import Path

import pytest

from wardian import Command, CommandOutput, ConfigError, Program, Sandbox

# A module whose `_start` calls `proc_exit(7)`.
EXIT_7 = (
    b"\0asm\1\0\0\0\1\x08\2\x60\1\x7f\0\x60\0\0\2\x24\1\x16wasi_snapshot_preview1\x09proc_exit\0\0\3\2\1\1\5\3\1\0\1"
    b"\7\x13\2\6memory\2\0\6_start\0\1\x0a\x08\1\6\0\x41\7\x10\0\x0b"
)


def test_a_function_is_a_command() -> None:
    async def complain(args: list[str], stdin: bytes) -> CommandOutput:
        return CommandOutput(stderr=" ".join(args) + stdin.decode(), status=3)

    commands = [Command("flip", lambda _, stdin: stdin[::-1]), Command("complain", complain, stdin=False)]
    assert Sandbox(commands=commands).run("flip").status == 126
    box = Sandbox(commands=commands, allow=["*"]).fork()
    assert box.run(r"printf 'a\xff\0' | flip").stdout_bytes == b"\0\xffa"
    result = box.run("echo x | complain é b")
    assert (result.stderr, result.status) == ("é b", 3)


def test_a_command_that_raises_fails() -> None:
    result = Sandbox(commands=[Command("first", lambda args, _: args[0])], allow=["first"]).run("first")
    assert result.status == 1
    assert "IndexError" in result.stderr


def test_a_program_comes_from_bytes_or_a_file(tmp_path: Path) -> None:
    (tmp_path / "b.wasm").write_bytes(EXIT_7)
    programs = pickle.loads(pickle.dumps([Program("a", EXIT_7), Program("b", tmp_path / "b.wasm")]))
    assert Sandbox(programs=programs).run("a; echo $?; b; echo $?").stdout == "7\n7\n"
    with pytest.raises(ConfigError, match="not a WebAssembly module"):
        Sandbox(programs=[Program("a", b"text")])


def test_packages_and_directories(tmp_path: Path) -> None:
    with zipfile.ZipFile(tmp_path / "m.whl", "w", zipfile.ZIP_DEFLATED) as wheel:
        wheel.writestr("m.py", "N = 5")
        wheel.writestr("m-1.dist-info/WHEEL", "Tag: py3-none-any\n")
    box = Sandbox(python={"packages": [tmp_path / "m.whl"]}, system={"cwd": "/app", "writable": ["/data"]})
    assert box.run("python3 -c 'import m; print(m.N)' >/data/n; cp /data/n .; pwd").stdout == "/app\n"
    assert (box.list_directory(), box.read_file("n")) == (["n"], b"5\n")
