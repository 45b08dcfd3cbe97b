"""Python values as JSON."""

import dataclasses
import enum
import json
import os
from collections.abc import Mapping, Set
from typing import Any


def _simplify(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return list(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    # By name, so that neither module is imported for those who do not use it.
    if type(value).__module__ in ("decimal", "uuid"):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON serializable")


to_json = json.JSONEncoder(default=_simplify, allow_nan=False, separators=(",", ":")).encode
