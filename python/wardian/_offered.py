"""Keeps a script to the arguments that a tool's schema offers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from . import _native
from ._json import to_json


def offered_names(schema: Mapping[str, Any]) -> list[str] | None:
    """The keys that it names. `None` if it says itself which others it takes, or names none at all."""
    return _native.offered_names(to_json(schema))


def closed(schema: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """The schema, made to refuse the keys that it does not name."""
    return None if schema is None else _native.close_schema(to_json(schema))
