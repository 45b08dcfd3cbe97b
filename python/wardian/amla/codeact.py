"""The sandbox for LangGraph's CodeAct agent."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from .capabilities import ToolCallCap
from .langgraph import SandboxTool
from .tools import format_tool_descriptions_js as format_tool_descriptions_js

SandboxFn = Callable[[str, dict[str, Any]], tuple[str, dict[str, Any]]]

JS_CODEACT_PROMPT = """\
Solve the task by writing JavaScript in a fenced code block. It runs as the body of an async function, and you \
see what it prints with console.log. When you have the answer, reply in plain text.

Call each of these functions with `await` and one object of arguments:

{tool_descriptions}

Variables do not last from one block to the next, but files in /workspace do:

```javascript
await fs.writeFile("/workspace/data.json", JSON.stringify(data));
const {{ stdout }} = await shell("jq length /workspace/data.json");
console.log(stdout, await fs.readFile("/workspace/data.json"));
```
"""


def create_amla_sandbox(
    tools: Sequence[Callable[..., Any]], *, capabilities: list[ToolCallCap] | None = None
) -> SandboxFn:
    tool = SandboxTool.from_functions(tools, capabilities=capabilities)
    return lambda code, _locals: (tool._run_in_thread(code, "javascript"), {})


def _create_async_sandbox(tools: Sequence[Callable[..., Any]], *, capabilities: list[ToolCallCap] | None) -> Any:
    tool = SandboxTool.from_functions(tools, capabilities=capabilities)

    async def run(code: str, _locals: dict[str, Any]) -> tuple[str, dict[str, Any]]:
        return await tool._run_in_thread_async(code, "javascript"), {}

    return run


def create_amla_codeact(
    model: Any,
    tools: Sequence[Callable[..., Any]],
    *,
    capabilities: list[ToolCallCap] | None = None,
    prompt: str | None = None,
) -> Any:
    """Needs `langgraph-codeact`, and `langchain` too if `model` is a name. With async tools, use `ainvoke`."""
    from langgraph_codeact import create_codeact

    if isinstance(model, str):
        from langchain.chat_models import init_chat_model

        model = init_chat_model(model)
    prompt = prompt or JS_CODEACT_PROMPT.format(tool_descriptions=format_tool_descriptions_js(tools))
    make = _create_async_sandbox if any(map(inspect.iscoroutinefunction, tools)) else create_amla_sandbox
    # The sandbox has the tools. CodeAct would only wrap them, and refuse any without a docstring.
    return create_codeact(model, [], make(tools, capabilities=capabilities), prompt=prompt)
