"""Python values as JSON."""

import collections.abc as abc
import dataclasses
import enum
import os
import sys
from typing import Any

from ._native import to_json as to_json

BINARY = (bytes, bytearray, memoryview)
LISTED = (abc.Sequence, abc.Set, abc.ValuesView, abc.Iterator)


def is_of(kind: type, module: str, name: str) -> bool:
    """Like `issubclass`, without importing the module for those who do not use it."""
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


def simplify(value: Any) -> Any:
    """For `to_json`: a value that is nearer to the built-in types, or as bytes the text of a number."""
    if isinstance(value, enum.Enum):
        return simplify(value.value) if isinstance(value.value, BINARY) else value.value
    if is_of(type(value), "decimal", "Decimal"):
        if not value.is_finite():
            raise ValueError(f"JSON has no {value}")
        return str(value).encode()
    if hasattr(value, "model_dump"):
        return _dump(value)
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, abc.Mapping):
        return dict(value)
    if isinstance(value, LISTED) and not isinstance(value, BINARY):
        return list(value)
    if hasattr(value, "isoformat"):
        return value.isoformat()
    if isinstance(value, os.PathLike):
        return os.fsdecode(value)
    if is_of(type(value), "uuid", "UUID"):
        return str(value)
    raise TypeError(f"{type(value).__name__} is not JSON serializable")


def _dump(model: Any) -> Any:
    """Under the names that its schema has."""
    if not hasattr(model, "model_json_schema"):
        return model.model_dump(mode="json")
    return _with_decimals(model.model_dump(mode="json", by_alias=True), model.model_dump(by_alias=True))


def _with_decimals(dumped: Any, original: Any) -> Any:
    """Pydantic's JSON has each `Decimal` as a string. This puts them back."""
    if isinstance(dumped, str):
        return original if is_of(type(original), "decimal", "Decimal") and dumped == str(original) else dumped
    if not isinstance(original, abc.Collection) or not isinstance(dumped, (dict, list)) or len(dumped) != len(original):
        return dumped
    if isinstance(dumped, list):
        if isinstance(original, abc.Set):
            by_text = {str(item): item for item in original}
            original = [by_text.get(str(item)) for item in dumped]
        return list(map(_with_decimals, dumped, original))
    if isinstance(original, abc.Mapping):
        return dict(zip(dumped, map(_with_decimals, dumped.values(), original.values()), strict=True))
    return dumped
