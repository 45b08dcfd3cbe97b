"""What `Annotated` and Pydantic's `Field` say of a value. Neither package is imported unless a hint uses it."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Annotated, Any

from ._json import is_of

_BOUNDS = {"gt": "exclusiveMinimum", "ge": "minimum", "lt": "exclusiveMaximum", "le": "maximum"}
_COUNTED = {"string": "Length", "array": "Items", "object": "Properties"}


def is_field(note: object) -> bool:
    return is_of(type(note), "pydantic.fields", "FieldInfo")


def constraints_in(notes: Iterable[Any]) -> list[Any]:
    """The notes that restrict a value, out of any fields and groups that hold them."""
    found = []
    for note in notes:
        if is_field(note):
            found += constraints_in(note.metadata)
        elif getattr(note, "__is_annotated_types_grouped_metadata__", False):
            found += constraints_in(note)
        elif type(note).__module__.startswith(("annotated_types", "pydantic")):
            found.append(note)
    return found


def keywords(constraints: Iterable[Any], types: Sequence[str] | str) -> dict[str, Any]:
    """As much of them as JSON Schema can say, so that the model sees it and the host checks it."""
    names = {**_BOUNDS, "multiple_of": "multipleOf", "pattern": "pattern"}
    said = {}
    for constraint in constraints:
        for attribute, keyword in names.items():
            value = getattr(constraint, attribute, None)
            if is_of(type(value), "decimal", "Decimal"):
                value = float(value)  # type: ignore[arg-type]
            if isinstance(value, str if keyword == "pattern" else (int, float)):
                said[keyword] = value
        for end in ("min", "max"):
            if (length := getattr(constraint, f"{end}_length", None)) is not None:
                said |= {end + unit: length for kind, unit in _COUNTED.items() if not types or kind in types}
    return said


def enforce(hint: Any, constraints: Sequence[Any], value: Any) -> Any:
    """`value`, if it meets them all. That includes what a schema cannot say, such as a validator or a latest date."""
    try:
        validate = _cached_validator(hint, *constraints)
    except TypeError:  # One of them cannot be hashed.
        validate = _validator(hint, *constraints)
    return validate(value)


def _validator(hint: Any, *constraints: Any) -> Callable[[Any], Any]:
    try:
        from pydantic import PydanticUserError, TypeAdapter
    except ImportError:
        return functools.partial(_check, constraints)
    annotate: Any = Annotated
    try:
        return TypeAdapter(annotate[(hint, *constraints)]).validate_python
    except PydanticUserError:  # Pydantic cannot describe the type, which has been checked already.
        return TypeAdapter(annotate[(Any, *constraints)]).validate_python


_cached_validator = functools.lru_cache(1024)(_validator)


def _check(constraints: Iterable[Any], value: Any) -> Any:
    """For `annotated_types` without Pydantic."""
    for constraint in constraints if value is not None else ():
        tests = [getattr(operator, it)(value, getattr(constraint, it)) for it in _BOUNDS if hasattr(constraint, it)]
        if not all(tests) or (hasattr(constraint, "func") and not constraint.func(value)):
            raise ValueError(f"{value} does not meet {constraint}")
    return value
