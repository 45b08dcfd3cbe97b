"""Definitions, capabilities and descriptions from functions."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

from ..._schema import Describer, Member, hints_of, parameter_note
from ..capabilities import ConstraintSet, ToolCallCap
from ..schema import amla_spelling, describable
from .definition import ToolDefinition


def tool_from_function(func: Callable[..., Any]) -> ToolDefinition:
    if ingested := getattr(func, "_amla_definition", None):
        return ToolDefinition(func.__name__, ingested.description, ingested.parameters)
    docstring, hints, describer = inspect.getdoc(func) or "", hints_of(func), Describer()
    parameters = [
        it
        for it in inspect.signature(func).parameters.values()
        if it.name not in ("self", "cls") and it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)
    ]
    schema = describer.members(
        {
            it.name: Member.of(describable(hints.get(it.name, Any)), it.default, it.default is not it.empty)
            for it in parameters
        }
    )
    for name, member in schema["properties"].items():
        if note := parameter_note(docstring, name):
            member["description"] = note
    description = docstring.partition("\n")[0] or f"Call {func.__name__}"
    return ToolDefinition(func.__name__, description, amla_spelling(describer.finish(schema)))


def capability_from_function(
    func: Callable[..., Any], constraints: ConstraintSet | None = None, max_calls: int | None = None
) -> ToolCallCap:
    return ToolCallCap(f"mcp:{func.__name__}", constraints or ConstraintSet(), max_calls)


def _type_name(schema: Any) -> str:
    names = schema.get("type", "any") if isinstance(schema, dict) else "any"
    return names if isinstance(names, str) else " | ".join(names)


def signature(tool: ToolDefinition) -> str:
    """Such as `name({a: string, b?: integer})`."""
    required, properties = tool.parameters.get("required", ()), tool.parameters.get("properties", {})
    members = (f"{name}{'' if name in required else '?'}: {_type_name(it)}" for name, it in properties.items())
    name = re.sub(r"^(?=\d)|[^A-Za-z0-9$]", "_", tool.name)
    return f"{name}({{{', '.join(members)}}})"


def format_tool_descriptions_js(tools: Sequence[Callable[..., Any]]) -> str:
    """Markdown, with a heading for each function."""
    described = ((tool_from_function(function), inspect.getdoc(function)) for function in tools)
    return "\n\n".join(f"### {signature(tool)}\n{docstring or tool.description}" for tool, docstring in described)
