"""A Python executor for smolagents' `CodeAgent`."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from smolagents.local_python_executor import CodeOutput, InterpreterError, PythonExecutor

from . import Call, Result, Sandbox, Store, Tool
from ._json import to_json
from ._settings import Options

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Suspended", "WardianExecutor"]

_ANSWER = "/tmp/final-answer.json"
# The answer crosses as JSON, since nothing that a script has made may be unpickled on the host.
_PRELUDE = f"""
def final_answer(answer):
    import json
    with open({_ANSWER!r}, "w") as file:
        json.dump(answer, file, default=str)
    raise SystemExit
"""
_WRAPPER = """
def {name}(*given, **named):
    from wardian import tools
    return tools.call({name!r}, dict(**dict(zip({inputs!r}[:len(given)], given, strict=True)), **named))
"""


class Suspended(BaseException):
    """A call waits for approval. smolagents has no way to ask, and would show an `Exception` to the model."""

    def __init__(self, calls: tuple[Call, ...], logs: str) -> None:
        super().__init__(f"a call to {calls[0].tool} waits for approval")
        self.calls, self.logs = calls, logs


def _as_tool(name: str, tool: Any) -> Tool:
    inputs: Mapping[str, Mapping[str, Any]] = tool.inputs
    required = [key for key, it in inputs.items() if not it.get("nullable")]
    properties = {key: {} if it["type"] not in _JSON_TYPES else _schema(it) for key, it in inputs.items()}
    schema = {"type": "object", "properties": properties, "required": required, "additionalProperties": False}
    return Tool(name, lambda arguments: tool(**arguments), description=tool.description, input_schema=schema)


_JSON_TYPES = ("string", "boolean", "integer", "number", "array", "object")


def _schema(described: Mapping[str, Any]) -> dict[str, Any]:
    return {"type": [described["type"], "null"] if described.get("nullable") else described["type"]}


class WardianExecutor(PythonExecutor):  # type: ignore[misc]
    """For `CodeAgent(executor=...)`. The agent's tools run on the host, and its code in one sandbox.

    Args:
        conversation: A store, a tenant and a conversation's id, for a sandbox that is stored.
        options: Those of `Sandbox`. With no `allow`, `policy` or `manifest`, each of the agent's tools is granted.
    """

    def __init__(self, conversation: tuple[Store, str, str] | None = None, **options: Unpack[Options]) -> None:
        self._conversation, self._options = conversation, options
        self._tools: dict[str, Any] = {}
        self._variables: dict[str, Any] = {}
        self._sandbox: Sandbox | None = None
        self._is_prepared = False

    def send_tools(self, tools: dict[str, Any]) -> None:
        self._tools = {name: tool for name, tool in tools.items() if name != "final_answer"}
        self._is_prepared = False

    def send_variables(self, variables: dict[str, Any]) -> None:
        self._variables, self._is_prepared = dict(variables), False

    @contextlib.contextmanager
    def open(self) -> Iterator[Sandbox]:
        """Its sandbox, as it is with the tools that have been sent."""
        options: Any = {**self._options}
        options["tools"] = [*options.get("tools", ()), *(_as_tool(*it) for it in self._tools.items())]
        if options.keys().isdisjoint(("allow", "policy", "manifest")):
            options["allow"] = list(self._tools)
        if self._conversation:
            store, tenant, conversation = self._conversation
            with store.conversations(tenant, **options).open(conversation) as sandbox:
                yield sandbox
        else:
            self._sandbox = self._sandbox or Sandbox(**options)
            yield self._sandbox

    def __call__(self, code_action: str) -> Any:
        with self.open() as sandbox:
            if not self._is_prepared:
                wrappers = (_WRAPPER.format(name=name, inputs=list(it.inputs)) for name, it in self._tools.items())
                variables = f"import json; globals().update(json.loads({to_json(self._variables)!r}))"
                self._output(sandbox, sandbox.run("\n".join([_PRELUDE, *wrappers, variables]), "py"))
                self._is_prepared = True
            return self._output(sandbox, sandbox.run(code_action, "py"))

    def resume(self, call: Call | str, *, approved: bool) -> Any:
        """Answers a call that `Suspended` named, and gives the `CodeOutput` of the rest of the code."""
        with self.open() as sandbox:
            sandbox._answer(call, approved)
            return self._output(sandbox, sandbox.resume())

    def _output(self, sandbox: Sandbox, result: Result) -> Any:
        logs = result.stdout + result.stderr
        if result.waiting:
            raise Suspended(result.waiting, logs)
        try:
            answer = sandbox.read_file(_ANSWER)
        except FileNotFoundError:
            answer = None
        else:
            sandbox.remove_file(_ANSWER)
        if result.status:
            raise InterpreterError(logs)
        return CodeOutput(output=answer and json.loads(answer), logs=logs, is_final_answer=answer is not None)

    def cleanup(self) -> None:
        self._sandbox, self._is_prepared = None, False
