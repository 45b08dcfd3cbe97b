"""What scripts may call."""

from __future__ import annotations

import functools
import inspect
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from ._errors import ConfigError
from ._json import to_json
from ._schema import Describer, Schema, convert, hints_of, is_plain, parameter_note, summary_of


@dataclass(frozen=True)
class Tool:
    """Something that scripts may call, once a grant allows it. `Sandbox` makes one from a plain function.

    Args:
        name: Segments are separated by `/` or `.`.
        handler: Takes the checked arguments as one dict. It may be async.
        input_schema: The JSON Schema that arguments must fit.
        output_schema: Shown to models, and not checked.
        redact: Arguments whose values stay out of the audit log.
        inline: Call a sync handler on the caller's own thread. That is quicker, and suits objects that
            are tied to a thread, but the run cannot end or make other calls until it returns.
    """

    name: str
    handler: Callable[[dict[str, Any]], Any]
    _: KW_ONLY
    description: str = ""
    input_schema: Mapping[str, Any] | None = None
    output_schema: Mapping[str, Any] | None = None
    redact: Sequence[str] = ()
    inline: bool = False

    @classmethod
    def from_function(cls, function: Callable[..., Any], name: str | None = None, **options: Any) -> Tool:
        """Takes the name, description and schemas from the function, unless they are given."""
        described = _described(function)
        name = name or getattr(described, "__name__", None)
        if not name or name == "<lambda>":
            raise ConfigError(f"{function!r} has no name; use Tool.from_function(function, name)")
        docstring, hints = inspect.getdoc(described) or "", _hints(function)
        options.setdefault("description", summary_of(docstring))
        if "input_schema" not in options:
            try:
                options["input_schema"] = input_schema(function, hints, docstring)
            except ConfigError as error:
                raise ConfigError(f"tool {name}: {error}; change the hint, or give an input_schema") from None
        options.setdefault("output_schema", _output_schema(hints.get("return", Any)))
        return cls(name, KeywordCall(function, hints), **options)

    @classmethod
    def from_definition(cls, definition: Mapping[str, Any], function: Callable[..., Any], **options: Any) -> Tool:
        """From an OpenAI, Anthropic or MCP tool definition. `function` gets the arguments as keywords."""
        name, description, schema = read_definition(definition)
        return cls(name, KeywordCall(function, {}), **{"description": description, "input_schema": schema, **options})

    @classmethod
    def from_langchain(cls, tool: Any, **options: Any) -> Tool:
        """From a LangChain tool. Arguments that LangChain injects are not offered to scripts."""
        schema = tool.tool_call_schema
        schema = schema if isinstance(schema, Mapping) else schema.model_json_schema()
        is_async_only = getattr(tool, "coroutine", None) and not getattr(tool, "func", None)
        options = {"description": tool.description, "input_schema": schema, **options}
        return cls(tool.name, tool.ainvoke if is_async_only else tool.invoke, **options)

    @classmethod
    def _adopt(cls, tool: Any) -> Tool:
        if isinstance(tool, Tool):
            return tool
        if hasattr(tool, "tool_call_schema"):
            return cls.from_langchain(tool)
        if callable(tool):
            return cls.from_function(tool)
        raise ConfigError(f"{tool!r} is not a tool; a definition needs Tool.from_definition(definition, function)")

    @functools.cached_property
    def _is_async(self) -> bool:
        return inspect.iscoroutinefunction(getattr(self.handler, "function", self.handler))

    def _fields(self) -> str:
        fields = {key: getattr(self, key) for key in ("name", "description", "input_schema", "output_schema", "redact")}
        return to_json({**fields, "is_blocking": not (self.inline or self._is_async)})


class KeywordCall:
    """Calls a function with the arguments as keywords, each converted to its hinted type."""

    def __init__(self, function: Callable[..., Any], hints: Mapping[str, Any] | None = None) -> None:
        self.function = function
        hints = _hints(function) if hints is None else hints
        self._hints = {name: hint for name, hint in hints.items() if name != "return" and not is_plain(hint)}

    def __call__(self, arguments: dict[str, Any]) -> Any:
        for name, hint in self._hints.items():
            if name in arguments and type(arguments[name]) is not hint:
                arguments = {**arguments, name: convert(hint, arguments[name])}
        return self.function(**arguments)


def read_definition(definition: Mapping[str, Any]) -> tuple[str, str, Schema]:
    definition = definition.get("function", definition)
    if not definition.get("name"):
        raise ConfigError("a tool definition needs a name")
    schema = definition.get("parameters") or definition.get("input_schema") or definition.get("inputSchema")
    return definition["name"], definition.get("description") or "", schema or {"type": "object", "properties": {}}


def _described(function: Callable[..., Any]) -> Callable[..., Any]:
    return _described(function.func) if isinstance(function, functools.partial) else function


def _hints(function: Callable[..., Any]) -> dict[str, Any]:
    function = _described(function)
    return hints_of(function if inspect.isroutine(function) or inspect.isclass(function) else type(function).__call__)


def input_schema(function: Callable[..., Any], hints: Mapping[str, Any], docstring: str) -> Schema:
    # What a partial has bound is the embedder's choice, which a script must not override.
    bound = function.keywords if isinstance(function, functools.partial) else {}
    parameters = [it for it in inspect.signature(function).parameters.values() if it.name not in bound]
    if any(it.kind is it.POSITIONAL_ONLY for it in parameters):
        raise ConfigError("a positional-only parameter cannot be given by name")
    named = [it for it in parameters if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY)]
    describer = Describer()
    schema = describer.record(
        {it.name: hints.get(it.name, Any) for it in named}, [it.name for it in named if it.default is it.empty]
    )
    for parameter in named:
        described = schema["properties"][parameter.name]
        if note := parameter_note(docstring, parameter.name):
            described.setdefault("description", note)
        if isinstance(parameter.default, (str, int)):
            described["default"] = json.loads(to_json(parameter.default))
    if not any(it.kind is it.VAR_KEYWORD for it in parameters):
        schema["additionalProperties"] = False
    elif bound:
        schema["propertyNames"] = {"not": {"enum": list(bound)}}
    return describer.finish(schema)


def _output_schema(hint: Any) -> Schema | None:
    describer = Describer()
    try:
        return describer.finish(describer.describe(hint)) or None
    except ConfigError:
        return None
