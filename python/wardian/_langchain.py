"""LangChain's tools as ours, and its threads as conversations."""

from __future__ import annotations

import contextlib
import copy
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from ._errors import ToolError
from ._offered import closed


def current_thread() -> str | None:
    """The id of the conversation that LangChain or LangGraph is running, if it has one."""
    if "langchain_core.runnables.config" not in sys.modules:
        return None
    settings = sys.modules["langchain_core.runnables.config"].ensure_config().get("configurable", {})
    return next((str(settings[key]) for key in ("thread_id", "session_id") if settings.get(key) is not None), None)


def offered_schema(tool: Any, given: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """The arguments that a model may give. Those that LangChain injects are the embedder's."""
    schema = tool.tool_call_schema if given is None else given
    if not isinstance(schema, Mapping):
        from ._pydantic import model_schema

        # A `Tool` with no schema takes one string, and only `args` says so.
        is_simple = tool.args_schema is None and "tool_input" in tool.args
        schema = {"type": "object", "properties": tool.args} if is_simple else model_schema(schema, is_result=False)
    schema = dict(closed(schema) or {})
    if schema.get("additionalProperties") is not False:
        fields = getattr(tool.args_schema, "model_fields", ())
        hidden = {*fields, *_aliases(tool).values(), *getattr(tool, "_injected_args_keys", ())}
        hidden -= schema.get("properties", {}).keys()
        if hidden:
            schema["allOf"] = [*schema.get("allOf", ()), {"propertyNames": {"not": {"enum": sorted(hidden)}}}]
    return schema


def _aliases(tool: Any) -> dict[str, str]:
    """LangChain offers a field under its name, but reads it under its alias, and so would use its default."""
    if not getattr(tool.args_schema, "model_config", {}).get("validate_by_alias", True):
        return {}
    offered, aliases = getattr(tool.tool_call_schema, "model_fields", {}), {}
    for name, field in getattr(tool.args_schema, "model_fields", {}).items():
        choices = getattr(field.validation_alias, "choices", [field.validation_alias])
        alias = next((it for it in choices if isinstance(it, str)), None)
        if alias and name in offered and offered[name].validation_alias is None:
            aliases[name] = alias
    return aliases


class LangChainCall:
    """Calls a tool with exactly the checked arguments, and raises when it fails."""

    def __init__(self, tool: Any) -> None:
        self._tool, self._aliases = tool, _aliases(tool)

    def call(self, arguments: dict[str, Any]) -> Any:
        tool, arguments = self._raising(), self._as_read(arguments)
        with self._errors():
            if _looks_like_a_call(arguments):
                return _checked(tool.run(arguments, **_run_options()))
            return _checked(tool.invoke(arguments))

    async def call_async(self, arguments: dict[str, Any]) -> Any:
        tool, arguments = self._raising(), self._as_read(arguments)
        with self._errors():
            if _looks_like_a_call(arguments):
                return _checked(await tool.arun(arguments, **_run_options()))
            return _checked(await tool.ainvoke(arguments))

    def _as_read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return {self._aliases.get(name, name): value for name, value in arguments.items()}

    def _raising(self) -> Any:
        """A tool that handles its errors returns them as it would a result. This one runs the same code, and raises."""
        if not (self._tool.handle_tool_error or self._tool.handle_validation_error):
            return self._tool
        tool = copy.copy(self._tool)
        vars(tool).update(handle_tool_error=False, handle_validation_error=False)
        vars(tool).update(_run=self._tool._run, _arun=self._tool._arun)
        return tool

    @contextlib.contextmanager
    def _errors(self) -> Iterator[None]:
        """Gives the script the message that the tool's own handling would have given a model."""
        from langchain_core.tools import ToolException
        from pydantic import ValidationError

        try:
            yield
        except (ToolException, ValidationError) as error:
            is_own = isinstance(error, ToolException)
            handling = self._tool.handle_tool_error if is_own else self._tool.handle_validation_error
            if not handling:
                raise
            message = error if handling is True else handling(error) if callable(handling) else handling
            raise ToolError(message) from error


def _looks_like_a_call(arguments: dict[str, Any]) -> bool:
    """`invoke` would take the arguments from under `args`, where no grant has looked."""
    return arguments.get("type") == "tool_call"


def _run_options() -> dict[str, Any]:
    from langchain_core.runnables import ensure_config

    config = ensure_config()
    return {"config": config, **{key: config.get(key) for key in ("callbacks", "tags", "metadata")}}


def _checked(result: Any) -> Any:
    from langchain_core.messages import ToolMessage

    if isinstance(result, ToolMessage) and result.status == "error":
        raise ToolError(result.content)
    return result
