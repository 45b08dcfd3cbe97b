"""Applies capabilities to calls.

Amla's patterns pick the capabilities for a method. Their constraints and budgets become grants, on
which Wardian's policy engine decides; only the wording of a refusal is Amla's.
"""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

from .. import Allow, ConfigError, Decision, MemoryLedger, Policy
from .auth import Grants
from .capabilities import CallLimitExceededError, CapabilityError, Constraint, ToolCallCap

_NEVER = {"all": [{"exists": True}, {"exists": False}]}
_OPERAND_FIELDS = {
    **dict.fromkeys(("lt", "le", "gt", "ge", "eq", "ne"), "value"),
    **{"in": "values", "not_in": "values", "starts_with": "prefix", "ends_with": "suffix", "contains": "substring"},
}


def _test(constraint: Constraint) -> dict[str, Any]:
    """The constraint as a `where` test on the whole argument object."""
    kind, members = constraint.type, [_test(member) for member in constraint.constraints]
    if kind == "and":
        return {"all": members} if members else {"exists": True}
    if kind == "or":
        return {"any": members} if members else _NEVER
    test: dict[str, Any] = {"exists": kind != "not_exists"}
    if kind in _OPERAND_FIELDS:
        operand = getattr(constraint, _OPERAND_FIELDS[kind])
        if kind == "in" and not operand:
            return _NEVER
        if kind != "not_in" or operand:
            test[kind] = operand
    elif kind not in ("exists", "not_exists"):
        raise ConfigError(f"Unknown constraint type: {kind}")
    steps = constraint.param.removeprefix("/").split("/")
    return {"fields": {".".join(step.replace(".", "\\.") for step in steps): test}}


class Gate:
    def __init__(self, capabilities: Sequence[ToolCallCap], token: Grants | None) -> None:
        self.capabilities, self._token = list(capabilities), token
        self._ledger = MemoryLedger()
        self._policies: dict[tuple[int, ...], Policy] = {}
        # A grant's name is its account, so the methods under one capability share its budget.
        self._grants = [
            Allow(
                "**",
                name=str(index),
                max_calls=it.max_calls,
                where={".": _test(Constraint.and_(it.constraints.constraints))},
            )
            for index, it in enumerate(self.capabilities)
        ]
        self._charged_rules: dict[str, int] = {}
        Policy(self._grants)

    def matching(self, method: str) -> tuple[int, ...]:
        if self._token and not (time.time() < self._token.expires and self._token.covers(method)):
            return ()
        return tuple(index for index, it in enumerate(self.capabilities) if it._matches(method))

    def decide(self, method: str, params: dict[str, Any], *, spend: bool) -> Decision:
        matching = self.matching(method)
        if matching not in self._policies:
            self._policies[matching] = Policy([self._grants[index] for index in matching], self._ledger)
        decision = self._policies[matching].decide("tool", params, spend=spend)
        if spend and decision.verdict == "allowed" and decision.rule:
            self._charged_rules[decision.rule] = self._charged_rules.get(decision.rule, 0) + 1
        return decision

    def remaining(self, index: int) -> int | None:
        limit = self.capabilities[index].max_calls
        return None if limit is None else limit - self._charged_rules.get(f'rule "{index}"', 0)

    def call_counts(self) -> dict[str, int]:
        counts: dict[str, int] = {}
        for index, capability in enumerate(self.capabilities):
            if (left := self.remaining(index)) is not None:
                counts[capability.key()] = counts.get(capability.key(), 0) + left
        return counts

    def explain(self, method: str, params: dict[str, Any], denial: Decision) -> str:
        failures = []
        for index in self.matching(method):
            capability = self.capabilities[index]
            try:
                capability.validate_call(method, params)
            except CapabilityError as error:
                failures.append((capability.method_pattern, str(error)))
                continue
            if self.remaining(index) == 0:
                return str(CallLimitExceededError(capability.key(), capability.max_calls or 0))
            failures.append((capability.method_pattern, denial.message.splitlines()[0].removeprefix("tool: denied: ")))
        if failures:
            return "Method '{}' matched pattern '{}' but failed constraint check: {}".format(method, *failures[0])
        patterns = [capability.method_pattern for capability in self.capabilities]
        scope = f", within the token's {self._token.patterns} until it expires" if self._token else ""
        return f"No capability authorizes method '{method}'. Available patterns: {patterns}{scope}"
