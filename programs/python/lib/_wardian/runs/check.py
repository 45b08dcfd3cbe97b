"""Finds the modules, tools, paths, URLs and commands that a script uses, without running any of it."""

import ast
import builtins
import json
import os
import shlex
import site
import sys
import warnings
from importlib.machinery import PathFinder
from importlib.util import decode_source
from typing import Any

import wardian

from . import namespace, sources
from .script import take_file

_HELPERS = ("info", "list", "search")
_SHELL_CALLS = ("os.system", "os.popen", "subprocess.getoutput", "subprocess.getstatusoutput")
_PROGRAM_CALLS = [f"subprocess.{name}" for name in ("run", "call", "check_call", "check_output", "Popen")]
_HTTP_METHODS = ("get", "head", "post", "put", "patch", "delete")
# Whether each function writes each of its paths.
_PATH_USES = {
    **dict.fromkeys(["os.listdir", "os.scandir", "os.stat", "os.walk", "Path.read_text", "Path.read_bytes"], (False,)),
    **dict.fromkeys(["os.mkdir", "os.makedirs", "os.remove", "os.rmdir", "os.unlink", "shutil.rmtree"], (True,)),
    **dict.fromkeys(["Path.write_text", "Path.write_bytes", "Path.mkdir", "Path.touch", "Path.unlink"], (True,)),
    **dict.fromkeys(["shutil.copy", "shutil.copy2", "shutil.copyfile", "shutil.copytree"], (False, True)),
    **dict.fromkeys(["os.rename", "os.replace", "shutil.move"], (True, True)),
}


def _text(node: ast.expr | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def _argument(call: ast.Call, position: int, name: str) -> ast.expr | None:
    by_name = (keyword.value for keyword in call.keywords if keyword.arg == name)
    return call.args[position] if position < len(call.args) else next(by_name, None)


def _may_write(path: str) -> bool:
    """False only if the nearest thing that exists on the path is not ours, so that no `chmod` could help."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    return os.stat(path).st_uid != 0 or os.access(path, os.W_OK)


def _bound_names(tree: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name) | ast.MatchMapping(rest=str(name)):
                names.add(name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case _ if isinstance(getattr(node, "name", None), str):
                names.add(vars(node)["name"])
    return names


class _Scan(ast.NodeVisitor):
    def __init__(self, own_names: set[str], tools: dict[str, str], search_path: list[str]) -> None:
        self.own_names, self.tools, self.search_path = own_names, tools, search_path
        # The protocol's `Use`s, and the shell's commands with their lines.
        self.uses: list[dict[str, Any]] = []
        self.commands: list[tuple[int, str]] = []
        self.imported: dict[str, str] = {}
        self.line = 1
        # Whether the script may have made a module by now, and whether it would catch the lack of one.
        self.may_add_modules = self.is_guarded = False

    def add(self, kind: str, content: object) -> None:
        self.uses.append({"line": self.line, "item": {kind: content}})

    def literal(self, node: ast.expr | None, what: str) -> str | None:
        if (text := _text(node)) is None:
            self.add("Unknown", f"a computed {what}")
        return text

    def visit_Try(self, node: ast.Try) -> None:
        was_guarded, self.is_guarded = self.is_guarded, self.is_guarded or bool(node.handlers)
        for statement in node.body:
            self.visit(statement)
        self.is_guarded = was_guarded
        for part in (*node.handlers, *node.orelse, *node.finalbody):
            self.visit(part)

    def visit_Import(self, node: ast.Import) -> None:
        self.line = node.lineno
        for alias in node.names:
            self.module(alias.name)
            top = alias.name.partition(".")[0]
            self.imported[alias.asname or top] = alias.name if alias.asname else top

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        self.line = node.lineno
        self.module("." * node.level + (node.module or ""))
        self.imported |= {alias.asname or alias.name: f"{node.module}.{alias.name}" for alias in node.names}

    def visit_Attribute(self, node: ast.Attribute) -> None:
        self.may_add_modules |= self.name_of(node) == "sys.path"
        self.generic_visit(node)

    def module(self, name: str) -> None:
        top = name.partition(".")[0]
        is_found = top in sys.modules or top in sys.builtin_module_names or PathFinder.find_spec(top, self.search_path)
        self.add("Command", {"name": name, "exists": bool(top and is_found) or self.is_guarded or self.may_add_modules})

    def name_of(self, node: ast.expr) -> str | None:
        """Such as `os.path.join`, with `?` for a computed part. A name that is nobody's is under `wardian.tools`."""
        match node:
            case ast.Name(id=name) if name in self.imported:
                return self.imported[name]
            case ast.Name(id=name) if name in self.own_names or hasattr(builtins, name) or name.startswith("__"):
                return name
            case ast.Name(id=name) if name in wardian.__all__:
                return f"wardian.{name}"
            case ast.Name(id=name) if name in self.tools or "*" not in self.own_names:
                return f"wardian.tools.{self.tools.get(name, name)}"
            case ast.Attribute(value=value, attr=attribute) if owner := self.name_of(value):
                return f"{owner}.{attribute}"
            case ast.Subscript(value=value, slice=key) if owner := self.name_of(value):
                return f"{owner}.{_text(key) or '?'}"
        return None

    def visit_Call(self, call: ast.Call) -> None:
        self.line, name = call.lineno, self.name_of(call.func) or ""
        match call.func:
            case ast.Attribute(value=ast.Call(func=maker, args=[path]), attr=method):
                if self.name_of(maker) in ("pathlib.Path", "Path"):
                    self.paths(f"Path.{method}", [path])
        if name.startswith("wardian.tools."):
            self.tool_call(name.removeprefix("wardian.tools."), call)
        elif name in ("eval", "exec"):
            self.add("Unknown", f"code given to {name}")
        elif name in ("__import__", "importlib.import_module"):
            if module := self.literal(_argument(call, 0, "name"), "module name"):
                self.module(module)
        elif name in _SHELL_CALLS or name in _PROGRAM_CALLS:
            self.command(call, is_shell=name in _SHELL_CALLS)
        elif name == "open":
            self.path(_argument(call, 0, "file"), writes=bool({*"wax+"} & {*(_text(_argument(call, 1, "mode")) or "")}))
        elif name.startswith(("urllib.request.", "requests.")):
            self.request(name.rpartition(".")[2], call)
        else:
            self.paths(name, call.args)
            self.may_add_modules |= name == "os.chdir"
        self.generic_visit(call)

    def tool_call(self, name: str, call: ast.Call) -> None:
        name, args = name.removeprefix("aio."), call.args
        is_for_helper = not isinstance(args[0], ast.Dict) if args else not call.keywords
        if name in _HELPERS and is_for_helper:
            return
        if name == "call" and args and is_for_helper:
            name, args = _text(args[0]) or "?", args[1:]
        if "?" in name:
            self.add("Unknown", "a tool whose name is computed")
            return
        fields = [(keyword.arg, keyword.value) for keyword in call.keywords]
        for arg in reversed(args):
            is_dict = isinstance(arg, ast.Dict)
            fields[:0] = (
                zip(map(_text, vars(arg)["keys"]), vars(arg)["values"], strict=True) if is_dict else [(None, arg)]
            )
        known: dict[str, object] = {}
        for key, value in fields:
            if key is None:
                # It may replace any field before it.
                known.clear()
                continue
            try:
                known[key] = json.loads(json.dumps(ast.literal_eval(value), allow_nan=False))
            except (TypeError, ValueError):
                known.pop(key, None)
        name = wardian._spelling(".".join(map(wardian._segment, name.split("."))))
        is_whole = all(key in known for key, _ in fields)
        self.add("Tool", {"name": name, "arguments": json.dumps(known), "is_whole": is_whole})

    def command(self, call: ast.Call, is_shell: bool) -> None:
        self.may_add_modules = True
        given, options = _argument(call, 0, "args"), {keyword.arg for keyword in call.keywords}
        is_shell = is_shell or "shell" in options
        words = [_text(word) for word in (given.elts if isinstance(given, ast.List | ast.Tuple) else [given])]
        if not words or words[0] is None or options & {None, "cwd", "env", "executable"}:
            self.add("Unknown", "a computed command")
        elif is_shell:
            self.commands.append((self.line, words[0]))
        else:
            # To the shell's own check, a positional parameter is a computed word.
            self.commands.append((self.line, " ".join('"$1"' if it is None else shlex.quote(it) for it in words)))

    def request(self, function: str, call: ast.Call) -> None:
        target = _argument(call, 0, "url")
        if function in ("urlopen", "Request", "urlretrieve"):
            # A `Request` is looked at where it is made.
            if function == "urlopen" and isinstance(target, ast.Call):
                return
            is_plain = len(call.args) < 2 and not {None, "data", "method"} & {it.arg for it in call.keywords}
            method = "GET" if is_plain and function != "Request" else _text(_argument(call, 5, "method"))
        elif function in _HTTP_METHODS:
            method = function
        else:
            return
        if (url := self.literal(target, "URL")) and not url.startswith(("file:", "data:")):
            self.add("Url", {"url": url, "method": method and method.upper()})

    def paths(self, function: str, args: list[ast.expr]) -> None:
        for node, writes in zip(args, _PATH_USES.get(function, ()), strict=False):
            may_be_there = function.endswith(("mkdir", "makedirs")) and os.path.isdir(_text(node) or "")
            self.path(node, writes and not may_be_there)

    def path(self, node: ast.expr | None, writes: bool) -> None:
        path = _text(node)
        self.may_add_modules |= writes and (path is None or path.endswith(".py"))
        if path is not None:
            is_allowed = not (writes and path.startswith("/")) or _may_write(path)
            self.add("Path", {"path": path, "writes": writes, "is_allowed": is_allowed})


def _check(source: bytes, tools: dict[str, str], header: namespace.Header) -> object:
    try:
        text = decode_source(source)
        sources.compile_script(text, "<script>")
    except (SyntaxError, ValueError) as error:
        line, column = (max(getattr(error, name, 1) or 1, 1) for name in ("lineno", "offset"))
        fault = {"column": column, "message": getattr(error, "msg", str(error))}
        return [{"line": line, "item": {"SyntaxError": fault}}], []
    tree = ast.parse(text)
    own_paths = [os.getcwd(), *os.environ.get("PYTHONPATH", "").split(":"), site.getusersitepackages()]
    scan = _Scan(_bound_names(tree) | {*header["names"]}, tools, [*own_paths, *header["paths"], *sys.path])
    scan.visit(tree)
    return scan.uses, scan.commands


def main() -> None:
    """The arguments are those of a run. The findings go where its variables would, as JSON."""
    _, script, tool_names, stored, output, *_ = sys.argv
    warnings.simplefilter("ignore")
    tools = wardian._globals(json.load(take_file(tool_names, "rb")))
    findings = _check(take_file(script, "rb").read(), tools, namespace.read_header(take_file(stored, "rb")))
    with take_file(output, "wb") as file:
        file.write(json.dumps(findings, ensure_ascii=False).encode(errors="replace"))
