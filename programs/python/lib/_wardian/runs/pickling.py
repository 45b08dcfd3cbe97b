"""Writes values as a series of pickles with one memo, so that what they share stays shared, and reads them back."""

import argparse
import enum
import functools
import pickle
import sys
import types
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, Any

import wardian

from . import databases, definitions, files, objects

PROTOCOL = 5
_REDUCERS = {types.CellType: definitions.reduce_cell} | objects.REDUCERS | files.REDUCERS | databases.REDUCERS
_NEVER_COPIED = [(definitions.main, "__dict__"), (argparse, "SUPPRESS"), (sys, "modules"), (sys, "path")]
_IS_HEAP_TYPE, _IS_IMMUTABLE_TYPE = 1 << 9, 1 << 8


def describe(error: BaseException) -> str:
    if isinstance(error, RecursionError):
        return "it is nested too deeply"
    return str(error).partition("\n")[0][:200] or type(error).__name__


def _standard_streams() -> dict[int, tuple[str, str]]:
    streams = {f"__{name}__": getattr(sys, f"__{name}__") for name in ("stdin", "stdout", "stderr")}
    buffers = {f"{name}.buffer": getattr(stream, "buffer", None) for name, stream in streams.items()}
    return {id(stream): ("sys", path) for path, stream in (streams | buffers).items()}


def _reduce_class(cls: type) -> Any:
    if definitions.is_importable(cls, cls.__qualname__):
        return NotImplemented
    if cls.__flags__ & (_IS_HEAP_TYPE | _IS_IMMUTABLE_TYPE) == _IS_HEAP_TYPE:
        return definitions.reduce_class(cls)
    names = [name for name, value in vars(types).items() if value is cls]
    return (objects.load_attribute, ("types", names[0])) if names else NotImplemented


def _reduce_function(function: types.FunctionType) -> Any:
    if function.__globals__ is vars(wardian) and "_tool" in vars(function):
        return wardian.load_tool, vars(function)["_tool"]
    is_importable = definitions.is_importable(function, function.__qualname__)
    return NotImplemented if is_importable else definitions.reduce_function(function)


def _reducer_for(kind: type) -> Callable[[Any], Any] | None:
    if issubclass(kind, type):
        return _reduce_class
    if kind is types.FunctionType:
        return _reduce_function
    if kind in _REDUCERS:
        return _REDUCERS[kind]
    if issubclass(kind, BaseException) and not isinstance(kind.__reduce__, types.FunctionType):
        return objects.reduce_exception if isinstance(kind.__init__, types.FunctionType) else None
    if hasattr(kind, "__getattr__") and not hasattr(kind, "__setstate__"):
        return objects.reduce_delegating
    return None


class _Reference:
    def __init__(self, module: types.ModuleType, name: str) -> None:
        self.place, self.target = (module.__name__, name), getattr(module, name)

    def __reduce__(self) -> definitions.Reduced:
        return objects.load_attribute, self.place


class Writer(pickle.Pickler):
    """`broken` has the reason why each of some objects, by id, must not be written."""

    def __init__(self, file: Any, broken: dict[int, str]) -> None:
        super().__init__(file, PROTOCOL)
        self._broken = broken
        self._reducers: dict[type, Callable[[Any], Any] | None] = {}
        # Those that belong to the standard library, as `os.environ` does, are looked up there and not copied.
        self._singletons = _standard_streams()

    def dump_references(self) -> None:
        """Comes first. `reducer_override` is not asked about these, so they are put in the memo."""
        references = [_Reference(*place) for place in _NEVER_COPIED]
        self.dump(references)
        memo = self.memo.copy()
        for reference in references:
            memo[id(reference.target)] = memo.pop(id(reference))[0], reference.target
        self.memo = memo

    def reducer_override(self, value: Any) -> Any:
        kind = type(value)
        if kind not in self._reducers:
            self._meet(kind)
        if id(value) in self._broken:
            raise pickle.PicklingError(self._broken[id(value)])
        if id(value) in self._singletons and not callable(value):
            return objects.load_attribute, self._singletons[id(value)]
        reducer = self._reducers[kind]
        return reducer(value) if reducer else NotImplemented

    def _meet(self, kind: type) -> None:
        self._reducers[kind] = _reducer_for(kind)
        home = str(kind.__module__)
        if kind is object:
            # It is a sentinel, perhaps of some module's.
            modules = [*sys.modules]
        elif (
            home != "builtins" and home.partition(".")[0] in sys.stdlib_module_names and not issubclass(kind, enum.Enum)
        ):
            modules = [home]
        else:
            return
        for module in modules:
            members = getattr(sys.modules.get(module), "__dict__", {}).items()
            self._singletons = {id(it): (module, name) for name, it in members if type(it) is kind} | self._singletons


@contextmanager
def hidden_main() -> Iterator[None]:
    """Nothing may be written as a name in `__main__`, which is empty when it is read."""
    sys.modules["__main__"] = types.ModuleType("__main__")
    try:
        yield
    finally:
        sys.modules["__main__"] = definitions.main


class _Missing:
    """Stands for an object that could not be made, and takes what was to be put in it."""

    def __setitem__(self, key: object, value: object) -> None:
        pass

    def extend(self, items: object) -> None:
        pass

    append = add = extend


def _spread(values: list[Any]) -> list[Any]:
    return [it for value in values for it in (value if type(value) is tuple else [value])]


class ForgivingReader(pickle._Unpickler):
    """Reads on past what cannot be made, and notes it in `broken`. It is many times slower than `pickle.Unpickler`."""

    stack: list[Any]

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        self.broken: dict[int, str] = {}
        self._alive: list[object] = []
        operands = {pickle.REDUCE: 2, pickle.NEWOBJ: 2, pickle.NEWOBJ_EX: 3, pickle.STACK_GLOBAL: 2, pickle.BUILD: 2}
        forgiving = {
            code[0]: functools.partial(ForgivingReader._try, code=code, count=n) for code, n in operands.items()
        }
        vars(self)["dispatch"] = self.dispatch | forgiving

    def _try(self, code: bytes, count: int) -> None:
        start, operands = len(self.stack) - count, self.stack[-count:]
        arguments = _spread(_spread(operands))
        try:
            for argument in arguments:
                if type(argument) is _Missing:
                    raise pickle.UnpicklingError(self.broken[id(argument)])
            vars(pickle._Unpickler)["dispatch"][code[0]](self)
        except (Exception, SystemExit) as error:
            result = operands[0] if code == pickle.BUILD else _Missing()
            self.stack[start:] = [result]
            # A `fill_*` function leaves its first argument unfinished.
            is_filling = code == pickle.REDUCE and getattr(operands[0], "__name__", "").startswith("fill_")
            for spoilt in [result, arguments[1]] if is_filling else [result]:
                self.broken.setdefault(id(spoilt), describe(error))
                self._alive.append(spoilt)
