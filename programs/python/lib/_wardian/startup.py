"""Renews, as a process starts, all that the preloaded interpreter cannot have known."""

import builtins
import codecs
import io
import os
import sys
import time
from importlib.machinery import BuiltinImporter
from types import ModuleType, TracebackType

import _wardian_native

preloaded: set[str] = set()
# These are there before any script's directory is looked at, on Linux too.
_ALWAYS_LOADED = {"abc", "codecs", "encodings", "io", "os", "posixpath", "site", "stat", "time", "zipimport"}

_NATIVE_PACKAGES = {
    "cv2",
    "lxml",
    "matplotlib",
    "numpy",
    "pandas",
    "PIL",
    "polars",
    "pyarrow",
    "scipy",
    "sklearn",
    "torch",
}
_ABSENT = {"ctypes", "curses", "ensurepip", "readline", "syslog", "termios", "tkinter", "turtle"}


def begin(encoding: str, errors: str, is_buffered: int) -> None:
    _renew_environment()
    _renew_streams(codecs.lookup(encoding).name, errors, bool(is_buffered))
    _renew_modules()
    _find_executable()
    if sys.warnoptions:
        sys.modules["warnings"]._processoptions(sys.warnoptions)
    if not sys.flags.no_site:
        sys.modules["site"].main()
    _yield_to_own_modules()


def _renew_environment() -> None:
    variables: dict[bytes, bytes] = vars(os.environ)["_data"]
    variables.clear()
    for setting in _wardian_native.environment():
        name, _, value = setting.partition(b"=")
        variables[name] = value
    if variables.get(b"TZ", b"UTC") != b"UTC":
        time.tzset()


def _renew_streams(encoding: str, errors: str, is_buffered: bool) -> None:
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        mode = "w" if descriptor else "r"
        try:
            raw = io.FileIO(descriptor, mode, closefd=False)
        except OSError:
            continue
        raw.name = f"<{name}>"
        binary = io.BufferedReader(raw) if mode == "r" else io.BufferedWriter(raw) if is_buffered else raw
        stream = io.TextIOWrapper(
            binary,
            encoding,
            "backslashreplace" if name == "stderr" else errors,
            newline="\n",
            line_buffering=is_buffered and name == "stderr",
            write_through=not is_buffered,
        )
        vars(stream)["mode"] = mode
        vars(sys).update({name: stream, f"__{name}__": stream})


def _renew_modules() -> None:
    sys.modules["random"].seed()
    vars(sys.modules["logging"])["_startTime"] = time.time_ns()
    # The one from before is frozen, and would never be collected.
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main).update(__annotations__={}, __builtins__=builtins, __loader__=BuiltinImporter)


def _find_executable() -> None:
    """`site` looks beside it for a virtual environment."""
    name = sys.orig_argv[0] if sys.orig_argv else "python3"
    for directory in [""] if "/" in name else os.environ.get("PATH", "").split(":"):
        if os.access(path := os.path.join(directory, name), os.X_OK):
            sys.executable = os.path.abspath(path)
            return


def _yield_to_own_modules() -> None:
    """Forgets each preloaded module that a script has one of its own for, as `calendar.py` or `queue/`."""
    directories = sys.path[: sys.path.index("/usr/lib/python3.13")]
    if not sys.flags.safe_path:
        script = sys.argv[0]
        directories.append("." if script in ("", "-", "-c", "-m") else os.path.dirname(os.path.realpath(script)))
    for directory in directories:
        try:
            entries = os.listdir(directory or ".")
        except OSError:
            continue
        for entry in entries:
            name = entry.removesuffix(".py")
            if name not in preloaded or name in _ALWAYS_LOADED or name in sys.builtin_module_names:
                continue
            if name != entry or os.path.isfile(os.path.join(directory, entry, "__init__.py")):
                forgotten = {module for module in preloaded if module.partition(".")[0] == name}
                preloaded.difference_update(forgotten)
                for module in forgotten:
                    del sys.modules[module]


_show_exception = sys.excepthook


def excepthook(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    """Shows an exception that nothing caught, and what to do about a missing module."""
    if isinstance(error, ModuleNotFoundError) and error.name is not None:
        if error.name in _NATIVE_PACKAGES:
            error.add_note("Packages with native code cannot run in this sandbox; use csv, sqlite3 and statistics.")
        elif error.name in _ABSENT:
            error.add_note("That part of the standard library is not in this sandbox.")
    _show_exception(kind, error, traceback)


vars(sys).update(excepthook=excepthook, __excepthook__=excepthook)
