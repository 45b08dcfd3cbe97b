"""Compiles scripts, and names each function's code by its place in a source, so that no bytecode is stored."""

import ast
import collections
import dataclasses
import functools
import importlib
import linecache
import warnings
from collections.abc import Iterator
from types import CodeType
from typing import Any

# The source or the name of the module, the qualified name, which of those with that name it is, and of how many.
Place = tuple["Source | str", str, int, int]

_places: dict[int, Place] = {}
_compiled: list["Source"] = []


def _nested(code: CodeType) -> Iterator[CodeType]:
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield constant
            yield from _nested(constant)


def _by_name(module: CodeType) -> dict[str, list[CodeType]]:
    found: dict[str, list[CodeType]] = {}
    for code in sorted(_nested(module), key=lambda code: code.co_firstlineno):
        found.setdefault(code.co_qualname, []).append(code)
    return found


def _show_last_expression(tree: ast.Module) -> None:
    if tree.body and isinstance(last := tree.body[-1], ast.Expr):
        call: Any = ast.parse("__import__('sys').displayhook()", mode="eval").body
        for node in ast.walk(call):
            ast.copy_location(node, last)
        call.args.append(last.value)
        last.value = call


def compile_script(text: str, filename: str) -> CodeType:
    """It may `await`, and prints the value of its last expression."""
    tree = ast.parse(text, filename)
    _show_last_expression(tree)
    code: CodeType = compile(tree, filename, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    return code


class Source:
    """A run's script; or, if `mode` is `exec` or `eval`, text that the library generated.

    `name` is what tracebacks call it in later runs.
    """

    def __init__(self, text: str, name: str, mode: str, filename: str | None = None) -> None:
        self.text, self.name, self.mode, self.filename = text, name, mode, filename or name
        if mode == "script":
            linecache.cache[self.filename] = len(text), None, [f"{line}\n" for line in text.split("\n")], self.filename
            self.code = compile_script(text, self.filename)
        else:
            self.code = compile(text, self.filename, mode, dont_inherit=True)
        self.functions = _by_name(self.code)
        # An id is good for as long as its object lives.
        _compiled.append(self)
        for qualified_name, codes in self.functions.items():
            _places.update({id(code): (self, qualified_name, index, len(codes)) for index, code in enumerate(codes)})

    def __reduce__(self) -> tuple[Any, ...]:
        return Source, (self.text, self.name, self.mode)


def note_generated_code() -> None:
    """Keeps the text of the methods that dataclasses and named tuples write for themselves."""

    def run(mode: str, text: str, *scopes: Any) -> Any:
        return eval(Source(text, "<string>", mode).code, *scopes)

    vars(dataclasses)["exec"] = functools.partial(run, "exec")
    vars(collections)["eval"] = functools.partial(run, "eval")


@functools.cache
def _functions_of(module: str) -> dict[str, list[CodeType]]:
    loader: Any = importlib.import_module(module).__loader__
    with warnings.catch_warnings(action="ignore"):
        return _by_name(loader.get_code(module))


def place_of(code: CodeType, module: str | None) -> Place:
    """`module` is the imported one whose globals the code runs with, if any."""
    if id(code) in _places:
        return _places[id(code)]
    codes = _functions_of(module).get(code.co_qualname, []) if module else []
    if not module or code not in codes:
        raise TypeError(f"the source of {code.co_qualname} is not known")
    return module, code.co_qualname, codes.index(code), len(codes)


def code_at(place: Place) -> CodeType:
    origin, name, index, count = place
    codes = (_functions_of(origin) if isinstance(origin, str) else origin.functions).get(name, [])
    if len(codes) != count:
        raise LookupError(f"the source of {name} has changed")
    return codes[index]
