"""Gives pip the settings that suit a sandbox. Options and `PIP_` variables still come first."""

import os
from typing import Any

SETTINGS = {
    # Building from source needs a build system, and mostly a compiler.
    "ONLY_BINARY": ":all:",
    # A request that the host denies would be denied again.
    "RETRIES": "0",
    "DISABLE_PIP_VERSION_CHECK": "1",
    "NO_CACHE_DIR": "1",
    "COMPILE": "0",
    "PROGRESS_BAR": "off",
    # The other way looks for the system's own roots.
    "USE_DEPRECATED": "legacy-certs",
}


def adapt(module: Any) -> None:
    for name, value in SETTINGS.items():
        os.environ.setdefault(f"PIP_{name}", value)
