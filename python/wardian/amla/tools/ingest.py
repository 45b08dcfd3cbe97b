"""Tools from other frameworks, each as a function and its definition."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..._langchain import offered_schema
from ..._tool import read_definition
from .conversion import tool_from_function
from .definition import ToolDefinition

Handlers = Mapping[str, Callable[..., Any]]
Ingested = tuple[list[Callable[..., Any]], list[ToolDefinition]]


def _named(definition: ToolDefinition, function: Callable[..., Any] | None) -> Callable[..., Any]:
    """A new function under the tool's name, so that the caller's own is left as it was."""

    def call(*args: Any, **kwargs: Any) -> Any:
        if function is None:
            raise NotImplementedError(f"No handler provided for tool '{definition.name}'")
        return function(*args, **kwargs)

    call.__name__, call.__doc__ = definition.name, definition.description
    vars(call)["_amla_definition"] = definition
    return call


def from_openai_tools(tools: Sequence[Mapping[str, Any]], handlers: Handlers | None = None) -> Ingested:
    """Takes the wrapped and the flat form."""
    fields = map(read_definition, tools)
    definitions = [ToolDefinition(name, text or f"Call {name}", schema) for name, text, schema in fields]
    return [_named(it, (handlers or {}).get(it.name)) for it in definitions], definitions


def from_anthropic_tools(tools: Sequence[Mapping[str, Any]], handlers: Handlers | None = None) -> Ingested:
    return from_openai_tools(tools, handlers)


def from_langchain(tools: Sequence[Any]) -> Ingested:
    functions, definitions = [], []
    for tool in tools:
        function = getattr(tool, "func", None) or getattr(tool, "coroutine", None) or getattr(tool, "_run", tool)
        if not callable(function):
            raise TypeError(f"Cannot convert tool {tool!r}: it has no func or _run, and is not callable")
        name = getattr(tool, "name", None) or function.__name__
        description = (getattr(tool, "description", None) or function.__doc__ or f"Call {name}").strip()
        schema = getattr(tool, "args_schema", None)
        if schema and hasattr(tool, "tool_call_schema"):
            schema = offered_schema(tool)
        schema = schema or tool_from_function(function).parameters
        schema = schema if isinstance(schema, dict) else schema.model_json_schema()
        definitions.append(ToolDefinition(name, description.partition("\n")[0], schema))
        functions.append(_named(definitions[-1], function))
    return functions, definitions


from_openai = from_openai_tools
from_claude = from_anthropic_tools
