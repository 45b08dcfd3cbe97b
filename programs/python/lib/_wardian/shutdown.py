"""Ends a process as Python would, but leaves the preloaded modules as they are."""

import _io
import atexit
import gc
import sys
import threading
from contextlib import suppress

from .startup import preloaded


def _flush_standard_streams() -> bool:
    is_flushed = True
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name, None)
        try:
            if stream is not None and not getattr(stream, "closed", False):
                stream.flush()
        except Exception as error:
            is_flushed = False
            with suppress(Exception):
                print(f"Exception ignored on flushing sys.{name}:\n{type(error).__name__}: {error}", file=sys.stderr)
    return is_flushed


def finish() -> bool:
    """Says whether all output was written."""
    vars(threading)["_shutdown"]()
    atexit._run_exitfuncs()
    if not _flush_standard_streams():
        return False
    # The collector may close a file before the buffer that is in front of it.
    for file in [
        found for found in gc.get_objects() if issubclass(type(found), (_io.TextIOWrapper, _io._BufferedIOBase))
    ]:
        with suppress(Exception):
            file.flush()
    for name in ("last_exc", "last_value", "last_traceback"):
        vars(sys).pop(name, None)
    for name in sys.modules.keys() - preloaded:
        del sys.modules[name]
    gc.collect()
    return _flush_standard_streams()
