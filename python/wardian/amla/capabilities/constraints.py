"""Constraints on a call's parameters."""

from __future__ import annotations

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

_ORDERINGS = {"lt": ("<", operator.lt), "le": ("<=", operator.le), "gt": (">", operator.gt), "ge": (">=", operator.ge)}
# For each check on strings: the field that has its operand, and the check.
_STRING_CHECKS: dict[str, tuple[str, Any]] = {
    "starts_with": ("prefix", str.startswith),
    "ends_with": ("suffix", str.endswith),
    "contains": ("substring", operator.contains),
}


class ConstraintError(Exception):
    """A parameter fails a constraint."""


class MissingParamError(ConstraintError):
    def __init__(self, param: str) -> None:
        super().__init__(f"Missing parameter: {param}")
        self.param = param


class TypeMismatchError(ConstraintError):
    def __init__(self, param: str, expected: str, actual: str) -> None:
        super().__init__(f"Type mismatch for {param}: expected {expected}, got {actual}")
        self.param, self.expected, self.actual = param, expected, actual


class ViolationError(ConstraintError):
    def __init__(self, param: str, rule: str, actual: Any) -> None:
        super().__init__(f"Constraint violation: {param} {rule}, actual: {actual}")
        self.param, self.rule, self.actual = param, rule, actual


def _equal(left: Any, right: Any) -> bool:
    return bool(left == right) and isinstance(left, bool) == isinstance(right, bool)


def _among(value: Any, choices: Iterable[Any]) -> bool:
    return any(_equal(value, choice) for choice in choices)


def _is_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, bool)


def _ordered(kind: str, value: Any, bound: Any) -> bool:
    if (_is_number(value) and _is_number(bound)) or (isinstance(value, str) and isinstance(bound, str)):
        return bool(_ORDERINGS[kind][1](value, bound))
    return kind in ("le", "ge") and _equal(value, bound)


def _find(params: Any, path: str) -> Any:
    for step in path.removeprefix("/").split("/"):
        if isinstance(params, list) and step.isdecimal() and int(step) < len(params):
            params = params[int(step)]
        else:
            params = params.get(step) if isinstance(params, dict) else None
    return params


@dataclass
class Constraint:
    """One constraint, or a combination of them. `param` is a path with `/` between its steps."""

    type: str
    param: str = ""
    value: Any = None
    values: list[Any] = field(default_factory=list)
    prefix: str = ""
    suffix: str = ""
    substring: str = ""
    constraints: list[Constraint] = field(default_factory=list)

    @classmethod
    def lt(cls, param: str, value: Any) -> Constraint:
        return cls("lt", param, value=value)

    @classmethod
    def le(cls, param: str, value: Any) -> Constraint:
        return cls("le", param, value=value)

    @classmethod
    def gt(cls, param: str, value: Any) -> Constraint:
        return cls("gt", param, value=value)

    @classmethod
    def ge(cls, param: str, value: Any) -> Constraint:
        return cls("ge", param, value=value)

    @classmethod
    def eq(cls, param: str, value: Any) -> Constraint:
        return cls("eq", param, value=value)

    @classmethod
    def ne(cls, param: str, value: Any) -> Constraint:
        return cls("ne", param, value=value)

    @classmethod
    def is_in(cls, param: str, values: Iterable[Any]) -> Constraint:
        return cls("in", param, values=list(values))

    @classmethod
    def not_in(cls, param: str, values: Iterable[Any]) -> Constraint:
        return cls("not_in", param, values=list(values))

    @classmethod
    def starts_with(cls, param: str, prefix: str) -> Constraint:
        return cls("starts_with", param, prefix=prefix)

    @classmethod
    def ends_with(cls, param: str, suffix: str) -> Constraint:
        return cls("ends_with", param, suffix=suffix)

    @classmethod
    def contains(cls, param: str, substring: str) -> Constraint:
        return cls("contains", param, substring=substring)

    @classmethod
    def exists(cls, param: str) -> Constraint:
        return cls("exists", param)

    @classmethod
    def not_exists(cls, param: str) -> Constraint:
        return cls("not_exists", param)

    @classmethod
    def and_(cls, constraints: Iterable[Constraint]) -> Constraint:
        return cls("and", constraints=list(constraints))

    @classmethod
    def or_(cls, constraints: Iterable[Constraint]) -> Constraint:
        return cls("or", constraints=list(constraints))

    @property
    def param_name(self) -> str | None:
        return None if self.type in ("and", "or") else self.param

    def referenced_params(self) -> set[str]:
        if self.param_name is not None:
            return {self.param}
        return {name for member in self.constraints for name in member.referenced_params()}

    def evaluate(self, params: dict[str, Any]) -> None:
        """Raises a `ConstraintError` unless `params` pass."""
        if self.type == "and":
            return ConstraintSet(self.constraints).evaluate(params)
        if self.type == "or":
            return self._evaluate_alternatives(params)
        value = _find(params, self.param)
        passes, rule = self._check(value)
        if value is None and self.type != "not_exists":
            raise MissingParamError(self.param)
        if self.type in _STRING_CHECKS and not isinstance(value, str):
            raise TypeMismatchError(self.param, "string", type(value).__name__)
        if not passes:
            raise ViolationError(self.param, rule, value)

    def _evaluate_alternatives(self, params: dict[str, Any]) -> None:
        failure: ConstraintError = ViolationError("or", "has no alternatives", None)
        for member in self.constraints:
            try:
                return member.evaluate(params)
            except ConstraintError as error:
                failure = error
        raise failure

    def _check(self, value: Any) -> tuple[bool, str]:
        """Whether `value` passes, and the rule in words."""
        kind = self.type
        if kind in _ORDERINGS:
            return _ordered(kind, value, self.value), f"{_ORDERINGS[kind][0]} {self.value}"
        if kind in ("eq", "ne"):
            return _equal(value, self.value) == (kind == "eq"), f"{'==' if kind == 'eq' else '!='} {self.value}"
        if kind in ("in", "not_in"):
            return _among(value, self.values) == (kind == "in"), f"{kind.replace('_', ' ')} {self.values}"
        if kind in _STRING_CHECKS:
            name, check = _STRING_CHECKS[kind]
            operand = getattr(self, name)
            return isinstance(value, str) and check(value, operand), f"{kind.replace('_', ' ')} {operand!r}"
        if kind in ("exists", "not_exists"):
            return (value is not None) == (kind == "exists"), "must exist" if kind == "exists" else "must not exist"
        raise ValueError(f"Unknown constraint type: {kind}")

    def subsumes(self, other: Constraint) -> bool:
        """Whether all that passes `other` is known to pass this."""
        if self.type == "and":
            return all(member.subsumes(other) for member in self.constraints)
        if other.type == "or":
            return all(self.subsumes(member) for member in other.constraints)
        if other.type == "and" or self.type == "or":
            return any(map(self.subsumes, other.constraints)) or any(it.subsumes(other) for it in self.constraints)
        return self.param == other.param and self._subsumes_leaf(other)

    def _subsumes_leaf(self, other: Constraint) -> bool:
        kind = self.type
        if kind in ("le", "ge") and other.type == "eq":
            return _ordered(kind, other.value, self.value)
        if kind != other.type:
            return False
        if kind in _ORDERINGS:
            return _ordered(f"{kind[0]}e", other.value, self.value)
        if kind in _STRING_CHECKS:
            return self._check(getattr(other, _STRING_CHECKS[kind][0]))[0]
        if kind in ("in", "not_in"):
            fewer, more = (other, self) if kind == "in" else (self, other)
            return all(_among(value, more.values) for value in fewer.values)
        return _equal(self.value, other.value)

    def _to_dict(self) -> dict[str, Any]:
        fields = {**vars(self), "constraints": [member._to_dict() for member in self.constraints]}
        return {key: it for key, it in fields.items() if (it is not None if key == "value" else it)}

    @classmethod
    def _from_dict(cls, data: dict[str, Any]) -> Constraint:
        return cls(**{**data, "constraints": [cls._from_dict(member) for member in data.get("constraints", ())]})


class Param:
    """Makes constraints with operators: `Param("amount") <= 100`."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __lt__(self, value: Any) -> Constraint:
        return Constraint.lt(self.name, value)

    def __le__(self, value: Any) -> Constraint:
        return Constraint.le(self.name, value)

    def __gt__(self, value: Any) -> Constraint:
        return Constraint.gt(self.name, value)

    def __ge__(self, value: Any) -> Constraint:
        return Constraint.ge(self.name, value)

    def __eq__(self, value: Any) -> Constraint:  # type: ignore[override]
        return Constraint.eq(self.name, value)

    def __ne__(self, value: Any) -> Constraint:  # type: ignore[override]
        return Constraint.ne(self.name, value)

    def is_in(self, values: Iterable[Any]) -> Constraint:
        return Constraint.is_in(self.name, values)

    def not_in(self, values: Iterable[Any]) -> Constraint:
        return Constraint.not_in(self.name, values)

    def starts_with(self, prefix: str) -> Constraint:
        return Constraint.starts_with(self.name, prefix)

    def ends_with(self, suffix: str) -> Constraint:
        return Constraint.ends_with(self.name, suffix)

    def contains(self, substring: str) -> Constraint:
        return Constraint.contains(self.name, substring)

    def exists(self) -> Constraint:
        return Constraint.exists(self.name)

    def not_exists(self) -> Constraint:
        return Constraint.not_exists(self.name)


class ConstraintSet:
    """Constraints that must all pass."""

    def __init__(self, constraints: Iterable[Constraint] | None = None) -> None:
        self.constraints = list(constraints or ())

    def __len__(self) -> int:
        return len(self.constraints)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ConstraintSet) and self.constraints == other.constraints

    def __repr__(self) -> str:
        return f"ConstraintSet({self.constraints!r})"

    def is_empty(self) -> bool:
        return not self.constraints

    def evaluate(self, params: dict[str, Any]) -> None:
        for constraint in self.constraints:
            constraint.evaluate(params)

    def subsumes(self, child: ConstraintSet) -> bool:
        """Whether `child` implies every one of these."""
        return Constraint.and_(self.constraints).subsumes(Constraint.and_(child.constraints))

    def extend(self, other: ConstraintSet) -> None:
        self.constraints.extend(other.constraints)

    def merge(self, other: ConstraintSet) -> ConstraintSet:
        return ConstraintSet([*self.constraints, *other.constraints])
