"""A sandbox tool from functions and shorthand rules."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import ConfigError
from .capabilities import Constraint, ConstraintSet
from .langgraph import SandboxTool
from .tools import capability_from_function

DEFAULT_MAX_CALLS = 100

_COMPARISON = re.compile(r"(<=|>=|==|<|>)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)\s*")
_TYPES = {"<=": "le", ">=": "ge", "==": "eq", "<": "lt", ">": "gt"}


def _constraint(param: str, rule: object) -> Constraint:
    if isinstance(rule, list):
        return Constraint.is_in(param, rule)
    if isinstance(rule, (int, float)):
        return Constraint.eq(param, rule)
    if isinstance(rule, str) and rule.startswith("startswith:"):
        return Constraint.starts_with(param, rule.removeprefix("startswith:"))
    if isinstance(rule, str) and (found := _COMPARISON.fullmatch(rule)):
        number = int(found[2]) if found[2].lstrip("+-").isdigit() else float(found[2])
        return Constraint(_TYPES[found[1]], param, number)
    raise ConfigError(
        f'cannot apply the rule {rule!r} to {json.dumps(param)}: use a comparison with a number such as "<=100", '
        '"startswith:PREFIX", a list of allowed values, or a number'
    )


def create_sandbox_tool(
    tools: Sequence[Callable[..., Any]] | None = None,
    *,
    constraints: Mapping[str, Mapping[str, Any]] | None = None,
    max_calls: int | Mapping[str, int] | None = None,
) -> SandboxTool:
    """Grants each function under its rules in `constraints`, for `max_calls` calls or else 100."""
    tools, constraints = list(tools or ()), constraints or {}
    names = [function.__name__ for function in tools]
    budgets = dict.fromkeys(names, max_calls) if isinstance(max_calls, int) else max_calls or {}
    if unknown := [name for name in (*constraints, *budgets) if name not in names]:
        raise ConfigError(f"there are rules for {unknown[0]!r}, but the tools are {names}")
    capabilities = []
    for name, function in zip(names, tools, strict=True):
        rules = ConstraintSet(_constraint(param, rule) for param, rule in constraints.get(name, {}).items())
        capabilities.append(capability_from_function(function, rules, budgets.get(name, DEFAULT_MAX_CALLS)))
    return SandboxTool.from_functions(tools, capabilities=capabilities)
