"""A sandbox as a tool for a model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .. import Result
from .._langchain import current_thread
from .capabilities import Constraint, ToolCallCap
from .sandbox import Sandbox, program
from .tools import capability_from_function, create_tool_handler, format_tool_descriptions_js, tool_from_function

_LANGUAGES = {"javascript": "js", "js": "js", "shell": "sh", "sh": "sh", "bash": "sh"}
_GUIDE = """\
JavaScript runs as the body of an async function. Call a function with `await name({key: value})`, and print with \
`console.log`. `await fs.writeFile(path, text)`, `await fs.readFile(path)` and `await shell(command)` are there too.
The shell is bash with grep, sed, awk, jq and the other usual tools; `tool NAME --key value` calls a function.
Files in /workspace and /tmp last from run to run, and variables do not. There is no network."""


@dataclass
class ExecutionResult:
    stdout: str = ""
    stderr: str = ""
    return_value: Any = None
    error: str | None = None
    success: bool = True

    def __str__(self) -> str:
        return f"Error: {self.error}\n{self.stderr}" if self.error else self.stdout

    def to_tool_message(self) -> str:
        parts = (self.stdout, self.stderr and f"[stderr]: {self.stderr}", self.error and f"[error]: {self.error}")
        return "\n".join(filter(None, parts)) or "(no output)"


def _result(result: Result) -> ExecutionResult:
    return ExecutionResult(result.stdout, result.stderr, success=result.success)


def _describe(constraint: Constraint) -> str:
    if constraint.param_name is None:
        return "(" + f" {constraint.type} ".join(map(_describe, constraint.constraints)) + ")"
    return f"{constraint.param} {constraint._check(None)[1]}"


def _arguments(code: str, language: str, stdin: str | bytes | None) -> tuple[str, str, None, str | bytes | None]:
    lang = _LANGUAGES.get(language.lower())
    if lang is None:
        raise ValueError(f'there is no language {language!r}; use "javascript" or "shell"')
    return (program(code, stdin), lang, None, None) if lang == "js" else (code, lang, None, stdin)


@dataclass
class SandboxTool:
    sandbox: Sandbox
    tools: list[Callable[..., Any]] = field(default_factory=list)
    _reserved: None = field(default=None, repr=False)  # Keeps the later fields in Amla's positions.
    name: str = "sandbox"
    description: str = 'Execute code in a sandbox. `language` is "javascript" or "shell".'

    @classmethod
    def from_functions(
        cls, tools: Sequence[Callable[..., Any]], *, capabilities: list[ToolCallCap] | None = None
    ) -> SandboxTool:
        """Without `capabilities`, each function may be called without limit."""
        sandbox = Sandbox(
            tools=[tool_from_function(function) for function in tools],
            capabilities=[capability_from_function(it) for it in tools] if capabilities is None else capabilities,
            tool_handler=create_tool_handler(tools),
        )
        return cls(sandbox, list(tools))

    def _execute(
        self, code: str, language: str, stdin: str | bytes | None, thread: str | None = None
    ) -> ExecutionResult:
        try:
            return _result(self.sandbox._open_runtime()._run(*_arguments(code, language, stdin), thread))
        except Exception as error:
            return ExecutionResult(error=str(error), success=False)

    def execute(self, code: str, *, stdin: str | bytes | None = None) -> ExecutionResult:
        return self._execute(code, "javascript", stdin)

    def shell(self, command: str, *, stdin: str | bytes | None = None) -> ExecutionResult:
        return self._execute(command, "shell", stdin)

    def run(self, code: str, language: str, *, stdin: str | bytes | None = None) -> str:
        return self._execute(code, language, stdin).to_tool_message()

    async def run_async(self, code: str, language: str, *, stdin: str | bytes | None = None) -> str:
        """Like `run`, and able to call async functions."""
        return await self._execute_async(code, language, stdin)

    def _run_in_thread(self, code: str, language: str) -> str:
        """With the files of the conversation that LangChain is running."""
        return self._execute(code, language, None, current_thread()).to_tool_message()

    async def _run_in_thread_async(self, code: str, language: str) -> str:
        return await self._execute_async(code, language, None, current_thread())

    async def _execute_async(
        self, code: str, language: str, stdin: str | bytes | None, thread: str | None = None
    ) -> str:
        try:
            result = _result(await self.sandbox._open_runtime()._run_async(*_arguments(code, language, stdin), thread))
        except Exception as error:
            result = ExecutionResult(error=str(error), success=False)
        return result.to_tool_message()

    def get_tool_descriptions(self) -> str:
        return format_tool_descriptions_js(self.tools) or "No tools available."

    def get_system_prompt(self, *, include_tools: bool = True) -> str:
        usage = f'Run code with the `{self.name}` tool, giving `language` as "javascript" or "shell".'
        return self._prompt(usage, include_tools)

    def get_system_prompt_for_separate_tools(self, *, include_tools: bool = True) -> str:
        usage = "Run JavaScript with the `sandbox_js` tool, and shell commands with `sandbox_shell`."
        return self._prompt(usage, include_tools)

    def _prompt(self, usage: str, include_tools: bool) -> str:
        sections, limits = [f"{usage}\n{_GUIDE}"], []
        if include_tools and self.tools:
            sections.append(f"## Available functions\n\n{self.get_tool_descriptions()}")
        for capability in self.sandbox.get_capabilities() if include_tools else ():
            rules = [_describe(constraint) for constraint in capability.constraints.constraints]
            rules += [] if capability.max_calls is None else [f"max {capability.max_calls} calls"]
            limits += [f"- {capability.method_pattern.removeprefix('mcp:')}: {', '.join(rules)}"] if rules else []
        return "\n\n".join(sections + (["## Limits", "\n".join(limits)] if limits else []))

    def as_langchain_tool(self) -> Any:
        def run(code: str, language: str) -> str:
            return self._run_in_thread(code, language)

        async def run_async(code: str, language: str) -> str:
            return await self._run_in_thread_async(code, language)

        return _langchain_tool(self.name, self.description, run, run_async)

    def as_langchain_tools(self) -> list[Any]:
        def js(code: str) -> str:
            return self._run_in_thread(code, "javascript")

        async def js_async(code: str) -> str:
            return await self._run_in_thread_async(code, "javascript")

        def shell(command: str) -> str:
            return self._run_in_thread(command, "shell")

        async def shell_async(command: str) -> str:
            return await self._run_in_thread_async(command, "shell")

        return [
            _langchain_tool("sandbox_js", "Execute JavaScript in a sandbox.", js, js_async),
            _langchain_tool("sandbox_shell", "Execute a shell command in a sandbox.", shell, shell_async),
        ]


def _langchain_tool(name: str, description: str, function: Any, coroutine: Any) -> Any:
    from langchain_core.tools import StructuredTool

    return StructuredTool.from_function(function, coroutine, name=name, description=description)
