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
from ._langchain import LangChainCall, offered_schema
from ._offered import closed
from ._schema import Describer, Member, Schema, convert_members, hints_of, is_plain, parameter_note, summary_of
from ._sendable import unsendable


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
        _require_sendable(name, hints)
        if "input_schema" in options:
            options["input_schema"] = _given_schema(options["input_schema"], function)
        else:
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
        _require_sendable(name, _hints(function))
        offered = _given_schema(options.get("input_schema", schema), function)
        options = {"description": description, **options, "input_schema": offered}
        return cls(name, KeywordCall(function, {}), **options)

    @classmethod
    def from_langchain(cls, tool: Any, **options: Any) -> Tool:
        """From a LangChain tool. Arguments that LangChain injects are not offered to scripts."""
        function, coroutine = getattr(tool, "func", None), getattr(tool, "coroutine", None)
        if tool.response_format == "content":
            _require_sendable(tool.name, _hints(function or coroutine or tool._run))
        schema, caller = offered_schema(tool, options.get("input_schema")), LangChainCall(tool)
        options = {"description": tool.description, **options, "input_schema": schema}
        return cls(tool.name, caller.call_async if coroutine and not function else caller.call, **options)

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
        return to_json(self._field_values())

    def _field_values(self) -> dict[str, Any]:
        fields = {key: getattr(self, key) for key in ("name", "description", "input_schema", "output_schema", "redact")}
        return {**fields, "is_blocking": not (self.inline or self._is_async)}


class KeywordCall:
    """Calls a function with the arguments as keywords, each converted to its hinted type."""

    def __init__(self, function: Callable[..., Any], hints: Mapping[str, Any] | None = None) -> None:
        self.function = function
        hints = _hints(function) if hints is None else hints
        try:
            members = _parameters(function, hints)
        except ValueError:  # Some built-in functions have no signature.
            members = {}
        self._members = {name: it for name, it in members.items() if it.field is not None or not is_plain(it.hint)}

    def __call__(self, arguments: dict[str, Any]) -> Any:
        return self.function(**(convert_members(self._members, arguments) if self._members else arguments))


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


def _require_sendable(name: str, hints: Mapping[str, Any]) -> None:
    if kind := unsendable(hints.get("return", Any)):
        raise ConfigError(f"tool {name}: its result has no JSON form, since it is or holds {kind!r}; return plain data")


def _bound(function: Callable[..., Any]) -> Mapping[str, Any]:
    """What a partial has bound is the embedder's choice, which a script must not override."""
    return function.keywords if isinstance(function, functools.partial) else {}


def _given_schema(schema: Mapping[str, Any] | None, function: Callable[..., Any]) -> Mapping[str, Any] | None:
    """Even one that takes any key does not take those that the embedder has bound, unless it names them."""
    schema = closed(schema)
    hidden = [name for name in _bound(function) if name not in (schema or {}).get("properties", ())]
    if not hidden or (schema and schema.get("additionalProperties") is False):
        return schema
    schema = schema or {"type": "object"}
    return {**schema, "allOf": [*schema.get("allOf", ()), {"propertyNames": {"not": {"enum": hidden}}}]}


def _parameters(function: Callable[..., Any], hints: Mapping[str, Any]) -> dict[str, Member]:
    return {
        it.name: Member.of(hints.get(it.name, Any), it.default, it.default is not it.empty)
        for it in inspect.signature(function).parameters.values()
        if it.kind in (it.POSITIONAL_OR_KEYWORD, it.KEYWORD_ONLY) and it.name not in _bound(function)
    }


def input_schema(function: Callable[..., Any], hints: Mapping[str, Any], docstring: str) -> Schema:
    signature = inspect.signature(function).parameters
    if any(it.kind is it.POSITIONAL_ONLY for it in signature.values()):
        raise ConfigError("a positional-only parameter cannot be given by name")
    members, describer = _parameters(function, hints), Describer("arguments")
    offered = {name: member for name, member in members.items() if not member.is_injected()}
    schema = describer.members(offered)
    for name, member in offered.items():
        described = schema["properties"][name]
        if note := parameter_note(docstring, name):
            described.setdefault("description", note)
        default = signature[name].default if member.field is None else member.field.default
        if isinstance(default, (str, int)):
            described["default"] = json.loads(to_json(default))
    if not any(it.kind is it.VAR_KEYWORD for it in signature.values()):
        schema["additionalProperties"] = False
    elif hidden := [*_bound(function), *sorted(members.keys() - offered.keys())]:
        schema["propertyNames"] = {"not": {"enum": hidden}}
    return describer.finish(schema)


def _output_schema(hint: Any) -> Schema | None:
    describer = Describer("result")
    try:
        return describer.finish(describer.describe(hint)) or None
    except ConfigError:
        return None
