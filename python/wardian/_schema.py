"""JSON Schemas from type hints and docstrings, and JSON values back to the hinted types."""

from __future__ import annotations

import collections.abc as abc
import dataclasses
import enum
import inspect
import re
import sys
import types
import typing
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ._errors import ConfigError

Schema = dict[str, Any]

SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}
_ARRAYS = (list, tuple, set, frozenset, abc.Sequence, abc.MutableSequence, abc.Iterable, abc.Collection, abc.Set)
_OBJECTS = (dict, abc.Mapping, abc.MutableMapping)
# Types that cross as text, by module and name, so that their modules need not be imported.
_TEXTS: dict[str, Schema] = {
    "datetime.datetime": {"type": "string", "format": "date-time"},
    "datetime.date": {"type": "string", "format": "date"},
    "datetime.time": {"type": "string", "format": "time"},
    "uuid.UUID": {"type": "string", "format": "uuid"},
    "pathlib.Path": {"type": "string"},
    "decimal.Decimal": {"type": ["number", "string"]},
}
_SECTION = re.compile(r"^(Args|Arguments|Parameters|Returns|Raises|Yields):?\s*$|^:(param|returns?|raises)\b", re.M)


def hints_of(owner: Any) -> dict[str, Any]:
    """Its annotations. One that names something out of reach, such as a local class, becomes `Any`."""
    try:
        return typing.get_type_hints(owner, include_extras=True)
    except (NameError, TypeError):
        module = sys.modules.get(getattr(owner, "__module__", ""))
        return {name: _resolve(hint, module) for name, hint in getattr(owner, "__annotations__", {}).items()}


def _resolve(hint: Any, module: types.ModuleType | None) -> Any:
    holder = types.SimpleNamespace(__annotations__={"hint": hint})
    try:
        return typing.get_type_hints(holder, vars(module) if module else {}, include_extras=True)["hint"]
    except (NameError, TypeError):
        return Any


def _unwrap(hint: Any) -> Any:
    """The type under `Annotated`, `Required`, `NewType` and aliases."""
    while True:
        if get_origin(hint) is Annotated or _qualifier(hint) in ("Required", "NotRequired", "ReadOnly"):
            hint = get_args(hint)[0]
        elif hasattr(hint, "__supertype__"):
            hint = hint.__supertype__
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        else:
            return type(None) if hint is None else hint


def _qualifier(hint: Any) -> str | None:
    return getattr(get_origin(hint), "_name", None)


def _text_schema(hint: Any) -> Schema | None:
    return _TEXTS.get(f"{hint.__module__.split('.')[0]}.{hint.__name__}") if isinstance(hint, type) else None


def _is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, types.UnionType)


def _is_typed_dict(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "__required_keys__")


def _members(record: Any) -> tuple[dict[str, Any], list[str]]:
    """The hints of a dataclass or `TypedDict`, and which are required."""
    hints = hints_of(record)
    if _is_typed_dict(record):
        is_required = {"Required": True, "NotRequired": False}
        keys = record.__required_keys__
        return hints, [name for name, hint in hints.items() if is_required.get(_qualifier(hint) or "", name in keys)]
    fields = [field for field in dataclasses.fields(record) if field.init]
    required = [field.name for field in fields if field.default is field.default_factory is dataclasses.MISSING]
    return {field.name: hints.get(field.name, Any) for field in fields}, required


class Describer:
    """Makes one schema. Pydantic's definitions are gathered, to go at its root where their references point."""

    def __init__(self) -> None:
        self._definitions: Schema = {}
        self._enclosing: list[Any] = []

    def finish(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def record(self, hints: dict[str, Any], required: list[str]) -> Schema:
        schema: Schema = {"type": "object", "properties": {name: self.describe(hint) for name, hint in hints.items()}}
        return {**schema, "required": required} if required else schema

    def describe(self, hint: Any) -> Schema:
        if hint in self._enclosing:
            return {}
        self._enclosing.append(hint)
        schema = self._describe_bare(_unwrap(hint))
        self._enclosing.pop()
        for note in get_args(hint)[1:] if get_origin(hint) is Annotated else ():
            if text := note if isinstance(note, str) else getattr(note, "description", None):
                schema["description"] = text
        return schema

    def _describe_bare(self, hint: Any) -> Schema:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint in (Any, object, inspect.Parameter.empty) or isinstance(hint, (typing.TypeVar, typing.ForwardRef, str)):
            return {}
        if hint in SCALARS:
            return {"type": SCALARS[hint]}
        if origin is Literal:
            return _choices(arguments)
        if _is_union(hint):
            return _any_of([self.describe(member) for member in arguments])
        if origin is tuple and arguments and arguments[-1] is not Ellipsis:
            items = [self.describe(item) for item in arguments]
            return {"type": "array", "prefixItems": items, "minItems": len(items), "maxItems": len(items)}
        if origin in _ARRAYS:
            return {"type": "array", **({"items": self.describe(arguments[0])} if arguments else {})}
        if origin in _OBJECTS:
            values = self.describe(arguments[1]) if arguments else {}
            return {"type": "object", **({"additionalProperties": values} if values else {})}
        if isinstance(hint, enum.EnumMeta):
            return _choices(list(hint))
        if hasattr(hint, "model_json_schema"):
            schema: Schema = hint.model_json_schema()
            self._definitions.update(schema.pop("$defs", {}))
            return schema
        if dataclasses.is_dataclass(origin) or _is_typed_dict(origin):
            return self.record(*_members(origin))
        if text := _text_schema(hint):
            return dict(text)
        raise ConfigError(f"{hint!r} has no JSON form")


def _choices(choices: abc.Sequence[Any]) -> Schema:
    values = [choice.value if isinstance(choice, enum.Enum) else choice for choice in choices]
    names = {SCALARS.get(type(value)) for value in values}
    return {"type": names.pop(), "enum": values} if len(names) == 1 and None not in names else {"enum": values}


def _any_of(members: list[Schema]) -> Schema:
    """A list of types where that says the same, since the `tool` command types its flags by it."""
    if {} in members:
        return {}
    detailed = [member for member in members if member.keys() != {"type"}]
    names = [member.get("type") for member in members]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        return {"anyOf": members}
    if not detailed or (len(detailed) == 1 and "enum" not in detailed[0]):
        return {**(detailed[0] if detailed else {}), "type": names}
    return {"type": names, "anyOf": members}


def is_plain(hint: Any) -> bool:
    """Whether the JSON value is already what `hint` asks for."""
    hint = _unwrap(hint)
    if get_origin(hint) in (list, dict) or _is_union(hint):
        return all(argument in (str, bool, Any, type(None)) for argument in get_args(hint))
    return hint in (str, bool, list, dict, Any, inspect.Parameter.empty)


def convert(hint: Any, value: Any) -> Any:
    """`value`, which fits the schema of `hint`, as that type."""
    if type(value) is hint:
        return value
    hint = _unwrap(hint)
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is int:
        # To JSON Schema, 2.0 is an integer.
        return int(value) if isinstance(value, float) and value.is_integer() else value
    if hint is float:
        return float(value) if type(value) is int and float(value) == value else value
    if value is None or hint is str or hint is bool:
        return value
    if _is_union(hint):
        return _convert_to_member(arguments, value)
    if origin is Literal:
        return next((it for it in arguments if isinstance(it, enum.Enum) and it.value == value), value)
    if origin is tuple and arguments and arguments[-1] is not Ellipsis:
        return tuple(convert(item, part) for item, part in zip(arguments, value, strict=True))
    if origin in _ARRAYS:
        items = [convert(arguments[0], item) for item in value] if arguments else value
        return origin(items) if origin in (tuple, set, frozenset) else items
    if origin in _OBJECTS and arguments:
        read_key = int if arguments[0] is int else lambda key: convert(arguments[0], key)
        return {read_key(key): convert(arguments[1], item) for key, item in value.items()}
    if isinstance(hint, enum.EnumMeta):
        return hint(value)
    if hasattr(hint, "model_validate"):
        return hint.model_validate(value)
    if isinstance(origin, type) and (dataclasses.is_dataclass(origin) or _is_typed_dict(origin)):
        hints = hints_of(origin)
        return origin(**{name: convert(hints.get(name, Any), item) for name, item in value.items()})
    if _text_schema(hint):
        return hint.fromisoformat(value.replace("Z", "+00:00")) if hasattr(hint, "fromisoformat") else hint(str(value))
    return value


def _convert_to_member(members: tuple[Any, ...], value: Any) -> Any:
    if type(value) in SCALARS and type(value) in members:
        return value
    kinds = {SCALARS.get(type(value)) or ("array" if isinstance(value, list) else "object")}
    kinds |= {"number"} if "integer" in kinds else set()
    failure: Exception | None = None
    for member in members:
        schema = Describer().describe(member)
        names = schema.get("type", kinds)
        if kinds.isdisjoint([names] if isinstance(names, str) else names) or not _has_keys_of(schema, value):
            continue
        try:
            return convert(member, value)
        except (TypeError, ValueError) as error:
            failure = error
    if failure:
        raise failure
    return value


def _has_keys_of(schema: Schema, value: Any) -> bool:
    """Tells the records of a union apart, by their required keys and their tags."""
    if not isinstance(value, dict):
        return value in schema.get("enum", [value])
    tags = {key: member["enum"] for key, member in schema.get("properties", {}).items() if "enum" in member}
    has_tags = all(value[key] in choices for key, choices in tags.items() if key in value)
    return has_tags and all(key in value for key in schema.get("required", ()))


def summary_of(docstring: str) -> str:
    """All that comes before its sections."""
    section = _SECTION.search(docstring)
    return docstring[: section.start() if section else None].strip()


def parameter_note(docstring: str, name: str) -> str | None:
    """What a Google, Sphinx or NumPy docstring says of one parameter."""
    name, section = re.escape(name), _SECTION.search(docstring)
    forms = (
        rf"^( +){name}(?: \(.*?\))?:(.*(?:\n\1 +\S.*)*)",
        rf"^():param (?:[^:]* )?{name}:(.*(?:\n +\S.*)*)",
        rf"^(){name}(?: : .*)?((?:\n +\S.*)+)",
    )
    for form in forms if section else ():
        if section and (found := re.search(form, docstring[section.start() :], re.M)):
            return " ".join(found[2].split())
    return None
