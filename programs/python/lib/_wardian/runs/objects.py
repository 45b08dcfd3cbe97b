"""Pickles the library's objects that `pickle` refuses, or would not give back as they were."""

import _thread
import collections
import functools
import gc
import importlib
import re
import struct
import subprocess
import sys
import threading
import types
import typing
import weakref
from collections.abc import Iterator
from typing import Any

from .definitions import Reduced, is_importable, main

# Those of the objects that have been stored, which live on.
finalizers: list[Any] = []


def _reduce_module(module: types.ModuleType) -> Reduced:
    name = module.__name__
    if module is not main and sys.modules.get(name) is not module:
        raise TypeError(f"the module {name} was not made by an import")
    return load_module, (name, [other for other in sys.modules if other.startswith(f"{name}.")])


def load_module(name: str, submodules: list[str]) -> types.ModuleType:
    module = importlib.import_module(name)
    for submodule in submodules:
        try:
            importlib.import_module(submodule)
        except ImportError:
            # The package made it up, or it is gone. Either way its use will say so.
            continue
    return module


def load_attribute(module: str, path: str) -> Any:
    return functools.reduce(getattr, path.split("."), importlib.import_module(module))


def load_call(function: Any, args: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    return function(*args, **keywords)


def fill_attributes(target: object, state: Any) -> None:
    """As `pickle` would, without asking a `__getattr__` that needs those attributes for `__setstate__`."""
    attributes, slots = state if isinstance(state, tuple) else (state, {})
    if attributes:
        vars(target).update(attributes)
    for name, value in slots.items():
        object.__setattr__(target, name, value)


def reduce_delegating(target: object) -> Any:
    reduced = target.__reduce_ex__(5)
    return reduced if isinstance(reduced, str) else (*(*reduced, None, None, None)[:5], fill_attributes)


def reduce_exception(error: BaseException) -> Reduced:
    """`pickle` would give the message to an `__init__` that takes something else."""
    return load_exception, (type(error), error.__reduce__()[1]), vars(error)


def load_exception(kind: type[BaseException], args: tuple[Any, ...]) -> BaseException:
    built_in: Any = next(base for base in kind.__mro__ if base.__module__ == "builtins")
    error: BaseException = built_in.__new__(kind, *args)
    built_in.__init__(error, *args)
    return error


def _reduce_match(match: re.Match[Any]) -> Reduced:
    for start in (match.pos, match.start()):
        for method in (match.re.search, match.re.fullmatch):
            again = method(match.string, start, match.endpos)
            if again and again.regs == match.regs:
                return method, (match.string, start, match.endpos)
    raise TypeError("the match cannot be made again")


def _reduce_view(view: Any) -> Reduced:
    [mapping] = [it for it in gc.get_referents(view) if isinstance(it, dict)]
    return getattr(mapping, type(view).__name__.partition("_")[2]), ()


def load_mapping_proxy(mapping: Any) -> Any:
    return types.MappingProxyType(mapping)


def _reduce_generator(generator: Any) -> Reduced:
    if generator.gi_frame is not None:
        raise TypeError("a generator cannot be stored before its end; make a list of it")
    return load_spent_generator, ()


def load_spent_generator() -> Iterator[None]:
    yield from ()


def _reduce_lock(lock: Any) -> Reduced:
    if lock.locked():
        raise TypeError("the lock is held")
    return load_lock, ()


def load_lock() -> object:
    return threading.Lock()


def _reduce_process(process: subprocess.Popen[Any]) -> Any:
    if process.poll() is None:
        raise TypeError("a process ends with the run that started it")
    return NotImplemented


def _reduce_reference(reference: Any) -> Reduced:
    if reference() is None:
        raise TypeError("the weak reference is dead")
    return weakref.ref, (reference(), reference.__callback__)


def _reduce_finalizer(finalizer: Any) -> Any:
    if not finalizer.alive:
        return NotImplemented
    finalizers.append(finalizer)
    target, function, args, keywords = finalizer.peek()
    return load_call, (weakref.finalize, (target, function, *args), keywords)


def _reduce_method(method: types.MethodType) -> Reduced:
    """Its class may not have been filled yet when it is loaded."""
    function = method.__func__
    if getattr(function, "__globals__", None) is vars(main):
        return load_method, (function, method.__self__)
    return getattr, (method.__self__, function.__name__)


def load_method(function: Any, owner: object) -> types.MethodType:
    return types.MethodType(function, owner)


def _reduce_cached(function: Any) -> Any:
    if is_importable(function, function.__qualname__):
        return NotImplemented
    extras = {name: value for name, value in vars(function).items() if name != "cache_parameters"}
    return load_cached, (function.__wrapped__, function.cache_parameters()), extras


def load_cached(function: Any, parameters: dict[str, Any]) -> Any:
    return functools.lru_cache(**parameters)(function)


def _reduce_type_name(it: Any) -> Any:
    """Such as a `TypeVar`, which `pickle` would look for under its name."""
    if is_importable(it, it.__name__):
        return NotImplemented
    args = [getattr(it, name) for name in ("__supertype__", "__value__") if hasattr(it, name)]
    options = ("bound", "covariant", "contravariant", "infer_variance", "default", "type_params")
    keywords = {name: getattr(it, f"__{name}__") for name in options if hasattr(it, f"__{name}__")}
    return load_call, (type(it), (it.__name__, *args, *getattr(it, "__constraints__", ())), keywords)


_MAPPINGS: list[dict[str, str]] = [{}, collections.OrderedDict()]
_VIEWS = [type(view) for mapping in _MAPPINGS for view in (mapping.keys(), mapping.values(), mapping.items())]
_TYPE_NAMES = [typing.TypeVar, typing.ParamSpec, typing.TypeVarTuple, typing.NewType, typing.TypeAliasType]

REDUCERS: dict[Any, Any] = {
    types.ModuleType: _reduce_module,
    types.MethodType: _reduce_method,
    types.GeneratorType: _reduce_generator,
    types.MappingProxyType: lambda proxy: (load_mapping_proxy, tuple(gc.get_referents(proxy))),
    property: lambda it: (property, (it.fget, it.fset, it.fdel, it.__doc__)),
    **dict.fromkeys([staticmethod, classmethod], lambda it: (type(it), (it.__func__,))),
    **dict.fromkeys(_VIEWS, _reduce_view),
    **dict.fromkeys(_TYPE_NAMES, _reduce_type_name),
    **dict.fromkeys([_thread.LockType, type(threading.Lock())], _reduce_lock),
    type(functools.cache(id)): _reduce_cached,
    typing.ForwardRef: lambda it: (typing.ForwardRef, (it.__forward_arg__,)),
    re.Match: _reduce_match,
    struct.Struct: lambda it: (struct.Struct, (it.format,)),
    subprocess.Popen: _reduce_process,
    weakref.ref: _reduce_reference,
    weakref.finalize: _reduce_finalizer,
}
