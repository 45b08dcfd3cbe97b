"""A sandbox as one tool for a model, in the form that each agent framework wants."""

from __future__ import annotations

import copy
import json
import weakref
from collections.abc import Callable
from typing import Any, Literal

from . import ConfigError, Result, Sandbox, WaitingError, _native
from ._langchain import current_thread

__all__ = ["RunTool"]


class RunTool:
    """Takes `code` and `lang`, and gives text for the model. Its description says what the sandbox really has.

    Args:
        max_output: Characters of output to show. Of longer output the head and tail are kept, and
            the whole is saved in the sandbox, to a file that the text names.
        shared: Let every conversation use `sandbox` itself, and so see the others' files. Otherwise each
            gets a fork of it, made at its first call, and all spend from the same budgets.
    """

    def __init__(self, sandbox: Sandbox, *, name: str = "run", max_output: int = 16_000, shared: bool = False) -> None:
        if max_output < 2:
            raise ConfigError("max_output must be at least 2")
        self.sandbox, self.name, self.max_output, self.shared = sandbox, name, max_output, shared
        self.description = sandbox.system_prompt()

    def for_conversation(self, conversation: str | None) -> RunTool:
        """This tool on the `sandbox` of one conversation. The frameworks' adapters call it with their own ids."""
        if self.shared or conversation is None:
            return self
        tool = copy.copy(self)
        tool.sandbox, tool.shared = self.sandbox._conversations.sandbox(self.sandbox, str(conversation)), True
        return tool

    def forget(self, conversation: str) -> None:
        """Drops a conversation's sandbox."""
        self.sandbox._conversations.forget(str(conversation))

    @property
    def input_schema(self) -> dict[str, Any]:
        return _native.tool_schema()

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
        with self.sandbox._turns:
            return self.sandbox._native.text_for_model(stdout, stderr, status, self.max_output)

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

        async def invoke(context: Any, arguments: str) -> str:
            try:
                return await self._call_unchecked(self._agents_conversation(context), {**json.loads(arguments)})
            except (json.JSONDecodeError, TypeError):
                return "[not run: the arguments must be one JSON object]"

        return FunctionTool(self.name, self.description, self.input_schema, invoke)

    def _agents_conversation(self, context: Any) -> str:
        """The SDK tells a tool of no session, only of a group. Without one, only a run is known to be one user's."""
        from agents import get_current_trace

        groups = (getattr(it, "group_id", None) for it in (getattr(context, "run_config", None), get_current_trace()))
        if group := next(filter(None, groups), None):
            return str(group)
        # Each call has a context of its own, but those of one run share this object.
        conversation = f"run {id(context.usage)}"
        weakref.finalize(context.usage, self.sandbox._conversations.forget, conversation)
        return conversation

    def for_pydantic_ai(self) -> Any:
        """A `Tool` for Pydantic AI."""
        from pydantic_ai import Tool

        async def call(context: Any, /, **arguments: object) -> str:
            return await self._call_unchecked(context.conversation_id, arguments)

        return Tool.from_schema(call, self.name, self.description, self.input_schema, takes_ctx=True)

    async def _call_unchecked(self, conversation: str | None, arguments: dict[str, object]) -> str:
        code, lang = arguments.get("code"), arguments.get("lang", "sh")
        if arguments.keys() - {"code", "lang"} or not (isinstance(code, str) and isinstance(lang, str)):
            return "[not run: give the strings `code` and `lang`, and nothing else]"
        return await (await self._for_conversation_async(conversation)).call_async(code, lang)

    async def _for_conversation_async(self, conversation: str | None) -> RunTool:
        import asyncio

        return await asyncio.to_thread(self.for_conversation, conversation)

    def for_langchain(self) -> Any:
        """A `StructuredTool` for LangChain."""
        return self._structured_tool(lambda tool: tool)

    def for_langgraph(self, *, accept_new_ledger: bool = False) -> Any:
        """Like `for_langchain`, but a call that needs approval is an `interrupt`. Resume with `True` to approve.

        The suspended run is kept in the graph's checkpoint, so another process can resume it.

        Args:
            accept_new_ledger: Resume even without the ledger that the run began under. Budgets are then
                refilled, and a call can be approved once in each process.
        """
        from ._langgraph import CheckpointedRuns

        return self._structured_tool(lambda tool: CheckpointedRuns(tool.sandbox, tool._render, accept_new_ledger))

    def _structured_tool(self, runner: Callable[[RunTool], Any]) -> Any:
        from langchain_core.tools import StructuredTool

        def call(code: str, lang: str = "sh") -> Any:
            return runner(self.for_conversation(current_thread()))(code, lang)

        async def call_async(code: str, lang: str = "sh") -> Any:
            return await runner(await self._for_conversation_async(current_thread())).call_async(code, lang)

        return StructuredTool.from_function(call, call_async, name=self.name, description=self.description)
