"""Dispatch to functions."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._offered import offered_names
from ..._tool import KeywordCall


def create_tool_handler(tools: Sequence[Callable[..., Any]]) -> Callable[[str, dict[str, Any]], Any]:
    """A handler that calls the function of that name, with or without `mcp:`."""
    calls = {function.__name__: KeywordCall(function) for function in tools}
    definitions = {function.__name__: getattr(function, "_amla_definition", None) for function in tools}
    offered = {name: offered_names(it.parameters) for name, it in definitions.items() if it}

    def handle(method: str, params: dict[str, Any]) -> Any:
        name = method.removeprefix("mcp:")
        if name not in calls:
            raise ValueError(f"Unknown tool: {method}")
        if (names := offered.get(name)) is not None and (others := params.keys() - names):
            raise TypeError(f"{name}() has no parameter {min(others)!r}")
        return calls[name](params)

    return handle
