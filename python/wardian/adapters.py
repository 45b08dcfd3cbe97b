"""A sandbox as one tool for a model, in the form that each agent framework wants."""

from __future__ import annotations

import json
import os
from dataclasses import dataclass, field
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
        self._interrupted: _InterruptedRun | None = None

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

    def for_langgraph(self) -> Any:
        """Like `for_langchain`, but a call that needs approval is an `interrupt`. Resume with `True` to approve."""

        def call(code: str, lang: str = "sh") -> str:
            try:
                run = self._continue(code, lang) or self._begin(code, lang, self.sandbox.run(code, lang))
                while run.answer_next(self.sandbox):
                    run.results.append(self.sandbox.resume())
                return self._conclude(run)
            except (ConfigError, WaitingError) as error:
                return f"[not run: {error}]"

        async def call_async(code: str, lang: str = "sh") -> str:
            import asyncio

            try:
                run = self._continue(code, lang) or self._begin(code, lang, await self.sandbox.run_async(code, lang))
                while await asyncio.to_thread(run.answer_next, self.sandbox):
                    run.results.append(await self.sandbox.resume_async())
                return await asyncio.to_thread(self._conclude, run)
            except (ConfigError, WaitingError) as error:
                return f"[not run: {error}]"

        return self._structured_tool(call, call_async)

    def _structured_tool(self, call: Any, call_async: Any) -> Any:
        from langchain_core.tools import StructuredTool

        return StructuredTool.from_function(call, call_async, name=self.name, description=self.description)

    def _continue(self, code: str, lang: str) -> _InterruptedRun | None:
        """LangGraph resumes by calling the tool again, which must not start the script again."""
        run = self._interrupted
        if run is None or run.is_answered or run.script != (code, lang):
            return None
        run.interrupts_seen = 0
        return run

    def _begin(self, code: str, lang: str, result: Result) -> _InterruptedRun:
        run = _InterruptedRun((code, lang), [result])
        if result.waiting:
            self._interrupted = run
        return run

    def _conclude(self, run: _InterruptedRun) -> str:
        if self._interrupted is run:
            self._interrupted = None
        stdout, stderr = "".join(it.stdout for it in run.results), "".join(it.stderr for it in run.results)
        return self._render(stdout, stderr, run.results[-1].status)


@dataclass
class _InterruptedRun:
    script: tuple[str, str]
    results: list[Result] = field(default_factory=list)
    interrupts_seen: int = 0
    open_question: int | None = None
    is_answered: bool = False

    def answer_next(self, sandbox: Sandbox) -> bool:
        """Answers the next waiting call, or raises LangGraph's interrupt. False if none waits."""
        from langgraph.errors import GraphInterrupt
        from langgraph.types import interrupt

        if not self.results[-1].waiting:
            return False
        call = self.results[-1].waiting[0]
        # LangGraph replays every earlier answer. Only the one to the question that is open counts.
        while True:
            self.interrupts_seen += 1
            try:
                answer = interrupt(call._asdict())
            except GraphInterrupt:
                self.open_question, self.is_answered = self.interrupts_seen, False
                raise
            if self.open_question == self.interrupts_seen:
                self.is_answered = True
                (sandbox.approve if answer is True else sandbox.deny)(call)
                return True
