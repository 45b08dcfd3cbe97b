"""One capability."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from .constraints import Constraint, ConstraintError, ConstraintSet
from .patterns import method_matches_pattern, pattern_is_subset

TOOL_CALL_CAP_TYPE = "tool-call"


class CapabilityError(Exception):
    """A call is not authorized."""


class CallLimitExceededError(CapabilityError):
    """A capability's budget is spent."""

    def __init__(self, capability_key: str, max_calls: int) -> None:
        super().__init__(f"Call limit exceeded for '{capability_key}': max {max_calls} calls allowed")
        self.capability_key, self.max_calls = capability_key, max_calls


@dataclass
class ToolCallCap:
    """Allows the methods that fit a pattern, under constraints and within a budget."""

    method_pattern: str
    constraints: ConstraintSet = field(default_factory=ConstraintSet)
    max_calls: int | None = None
    input_schema: dict[str, Any] | None = None

    def key(self) -> str:
        return f"cap:{TOOL_CALL_CAP_TYPE}:{self.method_pattern}"

    def _matches(self, method: str) -> bool:
        """The `mcp:` prefix is optional on both sides."""
        return method_matches_pattern(method.removeprefix("mcp:"), self.method_pattern.removeprefix("mcp:"))

    def validate_call(self, method: str, params: dict[str, Any]) -> None:
        """Raises `CapabilityError` unless the pattern and the constraints pass. The budget is not consulted."""
        if not self._matches(method):
            raise CapabilityError(f"method '{method}' does not match pattern '{self.method_pattern}'")
        try:
            self.constraints.evaluate(params)
        except ConstraintError as error:
            raise CapabilityError(str(error)) from error

    def is_subset_of(self, parent: ToolCallCap) -> bool:
        return (
            pattern_is_subset(self.method_pattern.removeprefix("mcp:"), parent.method_pattern.removeprefix("mcp:"))
            and parent.constraints.subsumes(self.constraints)
            and (parent.max_calls is None or (self.max_calls is not None and self.max_calls <= parent.max_calls))
            and parent.input_schema in (None, self.input_schema)
        )

    def to_dict(self) -> dict[str, Any]:
        constraints = [constraint._to_dict() for constraint in self.constraints.constraints]
        return {key: it for key, it in {**vars(self), "constraints": constraints or None}.items() if it is not None}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> ToolCallCap:
        constraints = ConstraintSet([Constraint._from_dict(it) for it in data.get("constraints", ())])
        return cls(data["method_pattern"], constraints, data.get("max_calls"), data.get("input_schema"))
