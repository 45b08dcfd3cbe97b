"""Pickles the functions and classes that cannot be imported again.

Each is made empty and then filled, since it may lead back to itself. No decorator, default value or class body is run
a second time.
"""

import abc
import builtins
import enum
import importlib
import sys
from collections.abc import Callable, Iterator
from types import CellType, CodeType, FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

from . import sources

Reduced = tuple[Any, ...]

_FUNCTION_ATTRIBUTES = ("name", "qualname", "module", "doc", "defaults", "kwdefaults", "annotations", "type_params")
_NEEDED_AT_CREATION = ("__module__", "__doc__", "__slots__", "__orig_bases__")
_ENUM_HOOKS = ("_missing_", "_generate_next_value_", "_numeric_repr_")

# The variables of the runs, which are `__main__`'s.
main = ModuleType("__main__")
# Each `__init_subclass__` waits here until all is loaded, having been told of the subclasses once already.
_subclass_hooks: list[tuple[type, object]] = []


def is_importable(definition: Any, name: str) -> bool:
    found: object = sys.modules.get(definition.__module__)
    if definition.__module__ == "__main__":
        return False
    for part in name.split("."):
        found = getattr(found, part, None)
    return found is definition


def _global_names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _global_names(constant)


def reduce_function(function: FunctionType) -> Reduced:
    code, scope = function.__code__, function.__globals__
    module = "__main__" if scope is vars(main) else scope.get("__name__", "")
    if module != "__main__" and getattr(sys.modules.get(module), "__dict__", None) is not scope:
        module = None
    place = sources.place_of(code, None if module == "__main__" else module)
    cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
    attributes = {f"__{name}__": getattr(function, f"__{name}__") for name in _FUNCTION_ATTRIBUTES}
    own_globals = {} if module else {name: scope[name] for name in _global_names(code) if name in scope}
    return load_function, (place, module, cells), (attributes, vars(function), own_globals), None, None, fill_function


def load_function(place: sources.Place, module: str | None, cells: dict[str, CellType]) -> FunctionType:
    code = sources.code_at(place)
    scope = vars(importlib.import_module(module)) if module else {"__builtins__": builtins}
    return FunctionType(code, scope, closure=tuple(cells[name] for name in code.co_freevars))


def fill_function(function: FunctionType, state: tuple[dict[str, Any], ...]) -> None:
    attributes, extras, own_globals = state
    for name, value in attributes.items():
        setattr(function, name, value)
    vars(function).update(extras)
    function.__globals__.update(own_globals)


def reduce_cell(cell: CellType) -> Reduced:
    try:
        return load_cell, (), [cell.cell_contents], None, None, fill_cell
    except ValueError:
        return load_cell, ()


def load_cell() -> CellType:
    return CellType()


def fill_cell(cell: CellType, contents: list[object]) -> None:
    [cell.cell_contents] = contents


def reduce_class(cls: type) -> Reduced:
    def is_made_by_type(name: str, value: object) -> bool:
        is_slot = isinstance(value, MemberDescriptorType | GetSetDescriptorType) and value.__objclass__ is cls
        return is_slot or name in ("_abc_impl", "__slotnames__")

    attributes = {name: value for name, value in vars(cls).items() if not is_made_by_type(name, value)}
    first = {name: attributes.pop(name) for name in _NEEDED_AT_CREATION if name in attributes}
    head = type(cls), cls.__name__, cls.__bases__, first | {"__qualname__": cls.__qualname__}
    if isinstance(cls, enum.EnumType):
        return _reduce_enum(cls, head, attributes)
    registered = vars(abc)["_get_dump"](cls)[0] if "_abc_impl" in vars(cls) else ()
    return load_class, head, (attributes, [reference() for reference in registered]), None, None, fill_class


def load_class(meta: type, name: str, bases: tuple[type, ...], first: dict[str, Any]) -> type:
    """What any other metaclass did is among the attributes."""
    maker: Any = abc.ABCMeta if issubclass(meta, abc.ABCMeta) else type
    cls: type = maker.__new__(meta, name, bases, first)
    return cls


def fill_class(cls: Any, state: tuple[dict[str, Any], list[type]]) -> None:
    attributes, virtual_subclasses = state
    for name, value in attributes.items():
        if name == "__init_subclass__":
            _subclass_hooks.append((cls, value))
        else:
            type.__setattr__(cls, name, value)
    for subclass in virtual_subclasses:
        cls.register(subclass)


def finish_classes() -> None:
    while _subclass_hooks:
        cls, hook = _subclass_hooks.pop()
        type.__setattr__(cls, "__init_subclass__", hook)


def _is_enums_own(name: str) -> bool:
    return name[:1] == name[-1:] == "_" and not name.startswith("__") and name not in _ENUM_HOOKS


def _reduce_enum(cls: Any, head: Reduced, attributes: dict[str, Any]) -> Reduced:
    mixed_in, members = cls._member_type_, cls.__members__
    data: Callable[[object], object] = (lambda _: ()) if mixed_in is object else mixed_in.__getnewargs__
    values = [(name, member._value_, data(member)) for name, member in members.items()]
    extras = {
        member: {name: value for name, value in vars(member).items() if not _is_enums_own(name)}
        for member in members.values()
    }
    attributes = {name: it for name, it in attributes.items() if name not in members and not _is_enums_own(name)}
    creation = *head, mixed_in, values, getattr(cls, "_boundary_", None)
    by_name = {member._name_: extra for member, extra in extras.items()}
    return load_enum, creation, (attributes, by_name), None, None, fill_enum


def load_enum(
    meta: Any,
    name: str,
    bases: tuple[type, ...],
    first: dict[str, Any],
    mixed_in: Any,
    members: list[tuple[str, object, tuple[object, ...]]],
    boundary: enum.FlagBoundary | None,
) -> Any:
    """The members get their values as they were, and not from the class's own `__new__` and `__init__`."""
    remaining = iter(members)

    def next_member(cls: type, *_: object) -> object:
        _name, value, data = next(remaining)
        member = mixed_in.__new__(cls, *data)
        member._value_ = value
        return member

    body = enum.EnumType.__prepare__(name, bases)
    body.update(first)
    if members:
        body.update({"__new__": next_member, "__init__": lambda *_: None})
    body.update({member: value for member, value, _ in members})
    cls = enum.EnumType.__new__(meta, name, bases, body, boundary=boundary)
    if members:
        for temporary in ("__init__", "__new_member__"):
            type.__delattr__(cls, temporary)
    return cls


def fill_enum(cls: Any, state: tuple[dict[str, Any], dict[str, dict[str, Any]]]) -> None:
    attributes, members = state
    fill_class(cls, (attributes, []))
    for name, extras in members.items():
        vars(cls[name]).update(extras)
