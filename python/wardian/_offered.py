"""Keeps a script to the arguments that a tool's schema offers."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

_OPENINGS = ("additionalProperties", "patternProperties", "unevaluatedProperties")


def offered_names(schema: Mapping[str, Any]) -> list[str] | None:
    """The keys that it names. `None` if it says itself which others it takes, or names none at all."""
    parts, names = [schema], dict[str, None]()
    for part in parts:
        if any(part.get(key, False) is not False for key in _OPENINGS):
            return None
        names |= dict.fromkeys([*part.get("properties", ()), *part.get("required", ())])
        inner = [it for key in ("allOf", "anyOf", "oneOf") for it in part.get(key, ())]
        inner += [part.get("then"), part.get("else"), _target(schema, part.get("$ref"))]
        parts += [it for it in inner if isinstance(it, Mapping) and it not in parts]
    return list(names) if names or any("properties" in part for part in parts) else None


def _target(root: Any, reference: object) -> Any:
    if not isinstance(reference, str) or not reference.startswith("#/"):
        return None
    for step in reference[2:].split("/"):
        root = root.get(step) if isinstance(root, Mapping) else None
    return root


def closed(schema: Mapping[str, Any] | None) -> Mapping[str, Any] | None:
    """JSON Schema lets in any key that it does not name, and a function may well have a parameter for it."""
    names = None if schema is None or "additionalProperties" in schema else offered_names(schema)
    if schema is None or names is None:
        return schema
    properties = {name: schema.get("properties", {}).get(name, {}) for name in names}
    return {**schema, "properties": properties, "additionalProperties": False}
