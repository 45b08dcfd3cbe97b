"""Imports from the library that is packed inside the interpreter. `recipes/python_library.py` gives its layout.

This runs before anything else can be imported, so it uses built-in modules alone. To `sys.path` the library is a
directory like any other, and a script's own modules come before it.
"""

import _frozen_importlib as machinery
import marshal
import sys
import zlib

import _wardian_native

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import CodeType, ModuleType

LOCATION = "/usr/lib/python3.13"
DICTIONARY_BYTES = 32_000

_data = _wardian_native.library()
_index_end = 4 + int.from_bytes(_data[:4], "little")
_index: dict[str, tuple[int, int, int]] = eval(zlib.decompress(_data[4:_index_end]))
_pieces = _data[_index_end:]


def _marshalled_code(name: str) -> bytes:
    """Empty for a file that comes without."""
    _, start, end = _index[name]
    return zlib.decompress(_pieces[start:end]) if start < end else b""


def read(name: str) -> bytes:
    """The content of a file, by its path in the library."""
    if name not in _index:
        raise FileNotFoundError(2, "No such file or directory", f"{LOCATION}/{name}")
    start, end, _ = _index[name]
    return zlib.decompressobj(zdict=_marshalled_code(name)[:DICTIONARY_BYTES]).decompress(_pieces[start:end])


class LibraryLoader:
    def __init__(self, file: str) -> None:
        self.file = file

    def create_module(self, spec: machinery.ModuleSpec) -> None:
        return None

    def exec_module(self, module: "ModuleType") -> None:
        """Runs the module, and then gives it to the `adapt` function that `_wardian/adapt` has under its name."""
        machinery._call_with_frames_removed(exec, self.get_code(), vars(module))  # type: ignore[attr-defined]
        adaptation = f"_wardian/adapt/{module.__name__.replace('.', '_')}.py"
        if adaptation in _index:
            names: dict[str, object] = {"__name__": f"_wardian.adapt.{module.__name__}"}
            exec(LibraryLoader(adaptation).get_code(), names)
            adapt = names["adapt"]
            assert callable(adapt)
            adapt(module)

    def get_code(self, name: str = "") -> "CodeType":
        if not (marshalled := _marshalled_code(self.file)):
            return compile(read(self.file), self.get_filename(), "exec", dont_inherit=True)
        code: CodeType = marshal.loads(marshalled)
        return code

    def get_source(self, name: str = "") -> str:
        return read(self.file).decode()

    def get_filename(self, name: str = "") -> str:
        return f"{LOCATION}/{self.file}"

    def get_data(self, path: str) -> bytes:
        return read(path.removeprefix(f"{LOCATION}/"))

    def is_package(self, name: str = "") -> bool:
        return self.file.endswith("/__init__.py")


class LibraryFinder:
    """Finds the modules in one directory of the library."""

    def __init__(self, path: str) -> None:
        self.prefix = f"{path}/".removeprefix(f"{LOCATION}/")
        if path != LOCATION and f"{self.prefix}__init__.py" not in _index:
            raise ImportError("it is not in the library", path=path)

    def find_spec(self, name: str, target: "ModuleType | None" = None) -> machinery.ModuleSpec | None:
        stem = self.prefix + name.rpartition(".")[2]
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if file in _index:
                loader = LibraryLoader(file)
                spec = machinery.ModuleSpec(name, loader, origin=loader.get_filename())  # type: ignore[arg-type]
                spec.has_location = True
                spec.submodule_search_locations = [f"{LOCATION}/{stem}"] if loader.is_package() else None
                return spec
        return None

    def invalidate_caches(self) -> None:
        pass

    def iter_modules(self, prefix: str = "") -> "Iterator[tuple[str, bool]]":
        """For `pkgutil`."""
        for file in sorted(file.removeprefix(self.prefix) for file in _index if file.startswith(self.prefix)):
            name = file.removesuffix("/__init__.py").removesuffix(".py")
            if name != file and name != "__init__" and "/" not in name:
                yield prefix + name, file.endswith("/__init__.py")


sys.path_hooks.append(LibraryFinder)
