"""Finds a return type that cannot be sent, before any call has had its effect."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import enum
import inspect
import os
from typing import Any, Literal, get_args, get_origin

from ._json import BINARY, LISTED, is_of
from ._schema import hints_of, is_typed_dict, is_union, unwrap

_SCALARS = (str, int, float, type(None), enum.Enum, os.PathLike)
_CALLABLE: object = abc.Callable
_NEVER = (*BINARY, abc.AsyncIterable)


def unsendable(hint: Any, seen: tuple[Any, ...] = ()) -> Any:
    """A type in `hint` whose values have no JSON form, or `None`. What a hint leaves open is not held against it."""
    hint = unwrap(hint)
    kind = get_origin(hint) or hint
    if hint in seen or kind is Literal:
        return None
    if is_union(hint):
        parts = get_args(hint)
    elif not isinstance(kind, type) or kind in (Any, object) or _is_sent_whole(kind):
        return None
    elif issubclass(kind, _NEVER) or kind is _CALLABLE:
        return kind
    elif dataclasses.is_dataclass(kind):
        hints = hints_of(kind)
        parts = tuple(hints.get(field.name, Any) for field in dataclasses.fields(kind))
    elif is_typed_dict(kind) or hasattr(kind, "_fields"):
        parts = tuple(hints_of(kind).values())
    elif issubclass(kind, abc.Awaitable):
        parts = get_args(hint)[-1:]
    elif issubclass(kind, abc.Mapping):
        parts = get_args(hint)
    elif issubclass(kind, LISTED) or kind in (abc.Iterable, abc.Collection):
        parts = get_args(hint)[: None if kind is tuple else 1]
    else:
        return None if inspect.isabstract(kind) or getattr(kind, "_is_protocol", False) else kind
    return next(filter(None, (unsendable(part, (*seen, hint)) for part in parts)), None)


def _is_sent_whole(kind: type) -> bool:
    is_text = hasattr(kind, "isoformat") or is_of(kind, "uuid", "UUID")
    return issubclass(kind, _SCALARS) or is_text or hasattr(kind, "model_dump") or is_of(kind, "decimal", "Decimal")
