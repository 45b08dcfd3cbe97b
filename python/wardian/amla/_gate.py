"""Turns capabilities into what the native gate decides on, and its refusals into Amla's words."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .. import Allow, ConfigError, _native
from .._grants import grants_json
from .._json import to_json
from .capabilities import CallLimitExceededError, CapabilityError, Constraint, ToolCallCap

_NEVER = {"all": [{"exists": True}, {"exists": False}]}
_OPERAND_FIELDS = {
    **dict.fromkeys(("lt", "le", "gt", "ge", "eq", "ne"), "value"),
    **{"in": "values", "not_in": "values", "starts_with": "prefix", "ends_with": "suffix", "contains": "substring"},
}


def _where(constraint: Constraint) -> dict[str, Any]:
    """The constraint as a `where` constraint on the whole argument object."""
    kind, members = constraint.type, [_where(member) for member in constraint.constraints]
    if kind == "and":
        return {"all": members} if members else {"exists": True}
    if kind == "or":
        return {"any": members} if members else _NEVER
    condition: dict[str, Any] = {"exists": kind != "not_exists"}
    if kind in _OPERAND_FIELDS:
        operand = getattr(constraint, _OPERAND_FIELDS[kind])
        if kind == "in" and not operand:
            return _NEVER
        if kind != "not_in" or operand:
            condition[kind] = operand
    elif kind not in ("exists", "not_exists"):
        raise ConfigError(f"Unknown constraint type: {kind}")
    steps = constraint.param.removeprefix("/").split("/")
    return {"fields": {".".join(step.replace(".", "\\.") for step in steps): condition}}


def _grant(capability: ToolCallCap) -> Allow:
    where = {".": _where(Constraint.and_(capability.constraints.constraints))}
    return Allow("**", name="capability", max_calls=capability.max_calls, where=where)


class Gate:
    def __init__(self, capabilities: Sequence[ToolCallCap], token: _native.Pca | None) -> None:
        self.capabilities, self._token = list(capabilities), token
        patterns = [capability.method_pattern for capability in self.capabilities]
        self._native = _native.Gate(patterns, grants_json(map(_grant, self.capabilities)), token)

    def matching(self, method: str) -> list[ToolCallCap]:
        return [self.capabilities[index] for index in self._native.matching(method)]

    def refusal(self, method: str, params: dict[str, Any], *, spend: bool) -> str | None:
        """Why the call is refused, or `None` if it is allowed."""
        refusals = self._native.refusals(method, to_json(params), spend)
        return None if refusals is None else self._explain(method, params, refusals)

    def remaining(self, index: int) -> int | None:
        limit = self.capabilities[index].max_calls
        return None if limit is None else limit - self._native.calls_made(index)

    def call_counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for index, capability in enumerate(self.capabilities):
            if (left := self.remaining(index)) is not None:
                counts[capability.key()] = counts.get(capability.key(), 0) + left
        return counts

    def _explain(self, method: str, params: dict[str, Any], refusals: list[tuple[int, str]]) -> str:
        failures = []
        for index, denial in refusals:
            capability = self.capabilities[index]
            try:
                capability.validate_call(method, params)
            except CapabilityError as error:
                failures.append((capability.method_pattern, str(error)))
                continue
            if self.remaining(index) == 0:
                return str(CallLimitExceededError(capability.key(), capability.max_calls or 0))
            failures.append((capability.method_pattern, denial.splitlines()[0].removeprefix("tool: denied: ")))
        if failures:
            return "Method '{}' matched pattern '{}' but failed constraint check: {}".format(method, *failures[0])
        patterns = [capability.method_pattern for capability in self.capabilities]
        scope = f", within the token's {self._token.patterns} until it expires" if self._token else ""
        return f"No capability authorizes method '{method}'. Available patterns: {patterns}{scope}"
