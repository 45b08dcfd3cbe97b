"""The host has the roots, and checks every certificate."""

import os
from typing import Any


def adapt(module: Any) -> None:
    module.where = lambda: os.devnull
