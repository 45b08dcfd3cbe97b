"""Dispatch to functions."""

from collections.abc import Callable, Sequence
from typing import Any

from ..._tool import KeywordCall


def create_tool_handler(tools: Sequence[Callable[..., Any]]) -> Callable[[str, dict[str, Any]], Any]:
    """A handler that calls the function of that name, with or without `mcp:`."""
    calls = {function.__name__: KeywordCall(function) for function in tools}

    def handle(method: str, params: dict[str, Any]) -> Any:
        name = method.removeprefix("mcp:")
        if name not in calls:
            raise ValueError(f"Unknown tool: {method}")
        return calls[name](params)

    return handle
