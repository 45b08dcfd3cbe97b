"""A sandbox as one tool for a model, in the form that each agent framework wants."""

from __future__ import annotations

import copy
import json
import weakref
from collections.abc import Callable
from typing import Any, Literal

from . import Call, ConfigError, Conversations, Result, Sandbox, WaitingError, _native, _questions
from ._langchain import current_thread
from ._places import Place
from ._threads import in_thread

__all__ = ["RunTool"]


def _tell_the_user(call: Call) -> str:
    return f"[The script waits until the user approves a call to {call.tool}. Tell them; you cannot approve it.]"


class RunTool:
    """Takes `code` and `lang`, and gives text for the model. Its description says what the sandbox really has.

    Args:
        sandbox: Each conversation gets a fork of a sandbox, made at its first call, or a stored one of `Conversations`.
        max_output: Characters of output to show. Of longer output the head and tail are kept, and
            the whole is saved in the sandbox, to a file that the text names.
        shared: Let every conversation use `sandbox` itself, and so see the others' files.
    """

    def __init__(
        self, sandbox: Sandbox | Conversations, *, name: str = "run", max_output: int = 16_000, shared: bool = False
    ) -> None:
        if max_output < 2:
            raise ConfigError("max_output must be at least 2")
        self._place, self.name, self.max_output = Place(sandbox, shared), name, max_output
        self.description = self._place.specimen.system_prompt()

    @property
    def sandbox(self) -> Sandbox:
        """The one that its calls run in, unless that is stored."""
        return self._place.in_memory()

    def for_conversation(self, conversation: str | None) -> RunTool:
        """This tool on the sandbox of one conversation. The frameworks' adapters do this with their own ids."""
        tool = copy.copy(self)
        tool._place = self._place.at(conversation)
        return tool

    def forget(self, conversation: str) -> None:
        """Drops a conversation's fork."""
        self._place.specimen._forks.forget(str(conversation))

    @property
    def input_schema(self) -> dict[str, Any]:
        return _native.tool_schema()

    def _schema_with_answers(self) -> dict[str, Any]:
        schema = self.input_schema
        if self._place.may_ask:
            schema["properties"]["lang"]["enum"] += [_questions.APPROVE, _questions.DECLINE]
            schema["properties"]["lang"]["description"] += " Use the others only when a result tells you to."
        return schema

    def __call__(self, code: str, lang: str = "sh") -> str:
        with self._place.open() as sandbox:
            try:
                return self._tell(sandbox, sandbox.run(code, lang), _tell_the_user)
            except (ConfigError, WaitingError) as error:
                return self._refuse(sandbox, error, _tell_the_user)

    async def call_async(self, code: str, lang: str = "sh") -> str:
        async with self._place.open_async() as sandbox:
            try:
                # Saving long output waits for its turn, which must not block the loop.
                return await in_thread(self._tell, sandbox, await sandbox.run_async(code, lang), _tell_the_user)
            except (ConfigError, WaitingError) as error:
                return await in_thread(self._refuse, sandbox, error, _tell_the_user)

    def render(self, result: Result) -> str:
        """A result as the model sees it."""
        with self._place.open() as sandbox:
            return self._render(sandbox, result.stdout, result.stderr, result.status)

    def _render(self, sandbox: Sandbox, stdout: str, stderr: str, status: int) -> str:
        with sandbox._turns:
            return sandbox._native.text_for_model(stdout, stderr, status, self.max_output)

    def _tell(self, sandbox: Sandbox, result: Result, ask: Callable[[Call], str]) -> str:
        text = self._render(sandbox, result.stdout, result.stderr, 0 if result.waiting else result.status)
        return "\n".join([text, *map(ask, result.waiting[:1])])

    def _refuse(self, sandbox: Sandbox, error: Exception, ask: Callable[[Call], str]) -> str:
        return "\n".join([f"[not run: {error}]", *map(ask, sandbox.waiting[:1])])

    def for_anthropic(self) -> dict[str, Any]:
        """A definition for the Messages API. Answer each use with `tool(**block.input)`."""
        return {"name": self.name, "description": self.description, "input_schema": self.input_schema}

    def for_openai(self, api: Literal["responses", "chat"] = "responses") -> dict[str, Any]:
        """A definition for the Responses or Chat Completions API."""
        function = {"name": self.name, "description": self.description, "parameters": self.input_schema, "strict": True}
        return {"type": "function", **({"function": function} if api == "chat" else function)}

    def for_openai_agents(self) -> Any:
        """A `FunctionTool` for the OpenAI Agents SDK. A call under `ask` comes back in `interruptions`."""
        from agents import FunctionTool

        async def invoke(context: Any, arguments: str) -> str:
            try:
                given = {**json.loads(arguments)}
            except (json.JSONDecodeError, TypeError):
                return "[not run: the arguments must be one JSON object]"
            return await self._serve(self._agents_conversation(context), given)

        async def needs_approval(_context: Any, arguments: Any, _call_id: str) -> bool:
            return isinstance(arguments, dict) and arguments.get("lang") == _questions.APPROVE

        return FunctionTool(
            self.name, self.description, self._schema_with_answers(), invoke, needs_approval=needs_approval
        )

    def _agents_conversation(self, context: Any) -> str | None:
        """The SDK tells a tool of no session, only of a group. Without one, only a run is known to be one user's."""
        from agents import get_current_trace

        groups = (getattr(it, "group_id", None) for it in (getattr(context, "run_config", None), get_current_trace()))
        if (group := next(filter(None, groups), None)) or isinstance(self._place.source, Conversations):
            return group
        # Each call has a context of its own, but those of one run share this object.
        conversation = f"run {id(context.usage)}"
        weakref.finalize(context.usage, self.forget, conversation)
        return conversation

    def for_pydantic_ai(self) -> Any:
        """A `Tool` for Pydantic AI. A call under `ask` comes back in `DeferredToolRequests.metadata`."""
        from pydantic_ai import ApprovalRequired, Tool

        async def call(context: Any, /, **arguments: object) -> str:
            if arguments.get("lang") == _questions.APPROVE and not context.tool_call_approved:
                raise ApprovalRequired
            deferral = _questions.Deferral(context.tool_call_id, context.tool_call_approved, ApprovalRequired)
            return await self._serve(context.conversation_id, arguments, deferral)

        return Tool.from_schema(call, self.name, self.description, self._schema_with_answers(), takes_ctx=True)

    async def _serve(
        self, conversation: str | None, arguments: dict[str, object], deferral: _questions.Deferral | None = None
    ) -> str:
        """The framework has had the user approve a call with `lang="approve"`."""
        code, lang = arguments.get("code"), arguments.get("lang", "sh")
        if arguments.keys() - {"code", "lang"} or not (isinstance(code, str) and isinstance(lang, str)):
            return "[not run: give the strings `code` and `lang`, and nothing else]"
        async with self._place.at(conversation).open_async() as sandbox:
            try:
                result = await _questions.advance(sandbox, code, lang, deferral)
                return await in_thread(self._tell, sandbox, result, _questions.question)
            except (ConfigError, WaitingError) as error:
                return await in_thread(self._refuse, sandbox, error, _questions.question)

    def for_langchain(self) -> Any:
        """A `StructuredTool` for LangChain."""
        return self._structured_tool(lambda tool: tool)

    def for_langgraph(self, *, accept_new_ledger: bool = False) -> Any:
        """Like `for_langchain`, but a call that needs approval is an `interrupt`. Resume with `True` to approve.

        The suspended run is kept in its stored session, or else in the graph's checkpoint, for any process to resume.

        Args:
            accept_new_ledger: Resume even without the ledger that the run began under. Budgets are then
                refilled, and a call can be approved once in each process.
        """
        from ._langgraph import CheckpointedRuns

        return self._structured_tool(lambda tool: CheckpointedRuns(tool._place, tool._render, accept_new_ledger))

    def _structured_tool(self, runner: Callable[[RunTool], Any]) -> Any:
        from langchain_core.tools import StructuredTool

        def call(code: str, lang: str = "sh") -> Any:
            return runner(self.for_conversation(current_thread()))(code, lang)

        async def call_async(code: str, lang: str = "sh") -> Any:
            return await runner(self.for_conversation(current_thread())).call_async(code, lang)

        return StructuredTool.from_function(call, call_async, name=self.name, description=self.description)
