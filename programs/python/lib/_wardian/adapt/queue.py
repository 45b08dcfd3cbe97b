"""The C module's queue cannot give its turn to another thread."""

from typing import Any


def adapt(module: Any) -> None:
    module.SimpleQueue = module._PySimpleQueue
