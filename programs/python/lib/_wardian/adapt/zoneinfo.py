"""The zones are in the packed library."""

import io
import sys
from typing import Any

import _wardian_importer


def available_timezones() -> set[str]:
    """Returns a set containing all available time zones."""
    return set(_wardian_importer.read("_wardian/tzdata/zones").decode().split())


def adapt(module: Any) -> None:
    def load_tzdata(key: str) -> io.BytesIO:
        try:
            return io.BytesIO(_wardian_importer.read(f"_wardian/tzdata/zoneinfo/{key}"))
        except FileNotFoundError:
            raise module.ZoneInfoNotFoundError(f"No time zone found with key {key}") from None

    vars(sys.modules["zoneinfo._common"])["load_tzdata"] = load_tzdata
    module.available_timezones = available_timezones
