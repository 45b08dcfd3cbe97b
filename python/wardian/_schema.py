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
from dataclasses import MISSING
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from ._constraints import constraints_in, enforce, is_field, keywords
from ._errors import ConfigError
from ._json import is_of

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
    "decimal.Decimal": {
        "type": ["number", "string"],
        "pattern": r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$",
    },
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


def unwrap(hint: Any) -> Any:
    """The type under `Annotated`, `Required`, `NewType` and aliases."""
    return _split(hint)[0]


def _split(hint: Any) -> tuple[Any, list[Any]]:
    """That type, and the notes of each `Annotated` on the way to it, innermost first."""
    notes: list[Any] = []
    while True:
        if get_origin(hint) is Annotated or _qualifier(hint) in ("Required", "NotRequired", "ReadOnly"):
            hint, *own = get_args(hint)
            notes = own + notes
        elif hasattr(hint, "__supertype__"):
            hint = hint.__supertype__
        elif type(hint).__name__ == "TypeAliasType":
            hint = hint.__value__
        else:
            return type(None) if hint is None else hint, notes


class Member(typing.NamedTuple):
    """A parameter or a dataclass's field. Its default may be a Pydantic `Field`, which is then part of its hint."""

    hint: Any
    is_required: bool
    field: Any
    """The `Field` whose default it gets when it is left out, if any."""

    @classmethod
    def of(cls, hint: Any, default: Any, has_default: bool) -> Member:
        if is_field(default):
            hint, has_default = Annotated[hint, default], False
        fields = [note for note in _split(hint)[1] if is_field(note) and not note.is_required()]
        return cls(hint, not has_default and not fields, fields[-1] if fields and not has_default else None)

    def is_injected(self) -> bool:
        """Whether it is marked, in LangChain's way, as not for a model to give."""
        kinds = (note if isinstance(note, type) else type(note) for note in _split(self.hint)[1])
        return any(is_of(kind, "langchain_core.tools.base", "InjectedToolArg") for kind in kinds)


def convert_members(members: abc.Mapping[str, Member], values: dict[str, Any]) -> dict[str, Any]:
    converted = dict(values)
    for name, member in members.items():
        if name in values:
            converted[name] = convert(member.hint, values[name])
        elif member.field is not None:
            converted[name] = member.field.get_default(call_default_factory=True)
    return converted


def _qualifier(hint: Any) -> str | None:
    return getattr(get_origin(hint), "_name", None)


def _text_schema(hint: Any) -> Schema | None:
    return _TEXTS.get(f"{hint.__module__.split('.')[0]}.{hint.__name__}") if isinstance(hint, type) else None


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, types.UnionType)


def is_typed_dict(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "__required_keys__")


def _members(record: Any) -> dict[str, Member]:
    """Those of a dataclass or `TypedDict`."""
    hints = hints_of(record)
    if is_typed_dict(record):
        is_required = {"Required": True, "NotRequired": False}
        keys = record.__required_keys__
        return {
            name: Member(hint, is_required.get(_qualifier(hint) or "", name in keys), None)
            for name, hint in hints.items()
        }
    return {
        it.name: Member.of(hints.get(it.name, Any), it.default, not it.default is it.default_factory is MISSING)
        for it in dataclasses.fields(record)
        if it.init
    }


class Describer:
    """Makes one schema. Pydantic's definitions are gathered, to go at its root where their references point.

    A record among `arguments` takes no keys but its own.
    """

    def __init__(self, role: Literal["arguments", "result"] | None = None) -> None:
        self._role = role
        self._definitions: Schema = {}
        self._enclosing: list[Any] = []

    def finish(self, schema: Schema) -> Schema:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def record(self, hints: dict[str, Any], required: list[str]) -> Schema:
        schema: Schema = {"type": "object", "properties": {name: self.describe(hint) for name, hint in hints.items()}}
        return {**schema, "required": required} if required else schema

    def members(self, members: abc.Mapping[str, Member]) -> Schema:
        required = [name for name, member in members.items() if member.is_required]
        return self.record({name: member.hint for name, member in members.items()}, required)

    def describe(self, hint: Any) -> Schema:
        if hint in self._enclosing:
            return {}
        self._enclosing.append(hint)
        bare, notes = _split(hint)
        schema = self._describe_bare(bare)
        self._enclosing.pop()
        for note in notes:
            if text := note if isinstance(note, str) else getattr(note, "description", None):
                schema["description"] = text
        return {**schema, **keywords(constraints_in(notes), schema.get("type", ()))}

    def _describe_bare(self, hint: Any) -> Schema:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint in (Any, object, inspect.Parameter.empty) or isinstance(hint, (typing.TypeVar, typing.ForwardRef, str)):
            return {}
        if hint in SCALARS:
            return {"type": SCALARS[hint]}
        if origin is Literal:
            return _choices(arguments)
        if is_union(hint):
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
            from ._pydantic import model_schema

            schema = model_schema(hint, is_result=self._role == "result")
            self._definitions.update(schema.pop("$defs", {}))
            return schema
        if dataclasses.is_dataclass(origin) or is_typed_dict(origin):
            schema = self.members(_members(origin))
            return {**schema, "additionalProperties": False} if self._role == "arguments" else schema
        if self._role == "result" and isinstance(hint, type) and is_of(hint, "decimal", "Decimal"):
            return {"type": "number"}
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
    # A bound on an integer would also bind any other number.
    has_two_numbers = {"integer", "number"} <= set(names)
    if not detailed or (len(detailed) == 1 and "enum" not in detailed[0] and not has_two_numbers):
        return {**(detailed[0] if detailed else {}), "type": names}
    return {"type": names, "anyOf": members}


def is_plain(hint: Any) -> bool:
    """Whether the JSON value is already what `hint` asks for."""
    hint, notes = _split(hint)
    if constraints_in(notes):
        return False
    if get_origin(hint) in (list, dict) or is_union(hint):
        return all(argument in (str, bool, Any, type(None)) for argument in get_args(hint))
    return hint in (str, bool, list, dict, Any, inspect.Parameter.empty)


def convert(hint: Any, value: Any) -> Any:
    """`value`, which fits the schema of `hint`, as that type."""
    if type(value) is hint:
        return value
    hint, notes = _split(hint)
    value = _convert_bare(hint, value)
    constraints = constraints_in(notes)
    return enforce(hint, constraints, value) if constraints else value


def _convert_bare(hint: Any, value: Any) -> Any:
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if hint is int:
        # To JSON Schema, 2.0 is an integer.
        return _as_written(value) if isinstance(value, float) and value.is_integer() else value
    if hint is float:
        return float(value) if type(value) is int and float(value) == value else value
    if value is None or hint is str or hint is bool:
        return value
    if is_union(hint):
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
    if isinstance(origin, type) and (dataclasses.is_dataclass(origin) or is_typed_dict(origin)):
        members = _members(origin)
        # The schema has refused these already, except inside a record that holds its own kind.
        if others := value.keys() - members.keys():
            raise TypeError(f"{origin.__name__} has no field {min(others)!r}")
        return origin(**convert_members(members, value))
    if _text_schema(hint):
        return hint.fromisoformat(value.replace("Z", "+00:00")) if hasattr(hint, "fromisoformat") else hint(str(value))
    return value


def _as_written(whole: float) -> int:
    """`int(1e23)` is 99999999999999991611392."""
    from decimal import Decimal

    return int(Decimal(repr(whole)))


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
