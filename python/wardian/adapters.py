"""A sandbox as one tool for a model, in the form that each agent framework wants."""

from __future__ import annotations

import json
import os
from typing import Any, Literal

from . import ConfigError, Error, Result, Sandbox, WaitingError

__all__ = ["RunTool"]

_SAVED_OUTPUT = "/tmp/output"


class RunTool:
    """Takes `code` and `lang`, and gives text for the model. Its description says what the sandbox really has.

    Args:
        max_output: Characters of output to show. Of longer output the head and tail are kept, and
            the whole is saved in the sandbox, to a file that the text names.
    """

    def __init__(self, sandbox: Sandbox, *, name: str = "run", max_output: int = 16_000) -> None:
        if max_output < 2:
            raise ConfigError("max_output must be at least 2")
        self.sandbox, self.name, self.max_output = sandbox, name, max_output
        self.description = sandbox.system_prompt()

    @property
    def input_schema(self) -> dict[str, Any]:
        properties = {
            "code": {"type": "string", "description": "The script."},
            "lang": {"type": "string", "enum": ["sh", "js"], "description": "sh for bash, js for JavaScript."},
        }
        return {"type": "object", "properties": properties, "required": ["code", "lang"], "additionalProperties": False}

    def __call__(self, code: str, lang: str = "sh") -> str:
        try:
            return self.render(self.sandbox.run(code, lang))
        except (ConfigError, WaitingError) as error:
            return f"[not run: {error}]"

    async def call_async(self, code: str, lang: str = "sh") -> str:
        import asyncio

        try:
            result = await self.sandbox.run_async(code, lang)
        except (ConfigError, WaitingError) as error:
            return f"[not run: {error}]"
        # Saving long output waits for its turn, which must not block the loop.
        return await asyncio.to_thread(self.render, result)

    def render(self, result: Result) -> str:
        """A result as the model sees it."""
        return self._render(result.stdout, result.stderr, result.status)

    def _render(self, stdout: str, stderr: str, status: int) -> str:
        text = "\n".join(filter(None, (stdout.removesuffix("\n"), stderr and f"[stderr]\n{stderr.rstrip()}")))
        if len(text) > self.max_output:
            half = self.max_output // 2
            text = f"{text[:half]}\n[{len(text) - 2 * half} characters cut; {self._save(text)}]\n{text[-half:]}"
        return "\n".join(filter(None, (text, f"[exit status {status}]" if status else ""))) or "(no output)"

    def _save(self, text: str) -> str:
        path = f"{_SAVED_OUTPUT}/{os.urandom(4).hex()}.txt"
        try:
            self.sandbox.write_file(path, f"{text}\n")
        except (OSError, Error):
            return "the whole could not be saved, so print less"
        return f"the whole output is in {path}"

    def for_anthropic(self) -> dict[str, Any]:
        """A definition for the Messages API. Answer each use with `tool(**block.input)`."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}

    def for_openai(self, api: Literal["responses", "chat"] = "responses") -> dict[str, Any]:
        """A definition for the Responses or Chat Completions API."""
        function = {"name": self.name, "description": self.description, "parameters": self.input_schema, "strict": True}
        return {"type": "function", **({"function": function} if api == "chat" else function)}

    def for_openai_agents(self) -> Any:
        """A `FunctionTool` for the OpenAI Agents SDK."""
        from agents import FunctionTool

        async def invoke(_context: object, arguments: str) -> str:
            try:
                return await self._call_unchecked(**json.loads(arguments))
            except (json.JSONDecodeError, TypeError):
                return "[not run: the arguments must be one JSON object]"

        return FunctionTool(self.name, self.description, self.input_schema, invoke)

    def for_pydantic_ai(self) -> Any:
        """A `Tool` for Pydantic AI."""
        from pydantic_ai import Tool

        return Tool.from_schema(self._call_unchecked, self.name, self.description, self.input_schema)

    async def _call_unchecked(self, code: object = None, lang: object = "sh", **others: object) -> str:
        if others or not (isinstance(code, str) and isinstance(lang, str)):
            return "[not run: give the strings `code` and `lang`, and nothing else]"
        return await self.call_async(code, lang)

    def for_langchain(self) -> Any:
        """A `StructuredTool` for LangChain."""
        return self._structured_tool(self.__call__, self.call_async)

    def for_langgraph(self, *, accept_new_ledger: bool = False) -> Any:
        """Like `for_langchain`, but a call that needs approval is an `interrupt`. Resume with `True` to approve.

        The suspended run is kept in the graph's checkpoint, so another process can resume it.

        Args:
            accept_new_ledger: Resume even without the ledger that the run began under. Budgets are then
                refilled, and a call can be approved once in each process.
        """
        from ._langgraph import CheckpointedRuns

        runs = CheckpointedRuns(self.sandbox, self._render, accept_new_ledger)
        return self._structured_tool(runs.call, runs.call_async)

    def _structured_tool(self, call: Any, call_async: Any) -> Any:
        from langchain_core.tools import StructuredTool

        return StructuredTool.from_function(call, call_async, name=self.name, description=self.description)
