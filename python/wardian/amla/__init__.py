"""Amla Sandbox's API over Wardian. A program moves by changing `amla_sandbox` to `wardian.amla`."""

from .audit import AuditCollector, AuditConfig, AuditEntry
from .bash_tool import create_sandbox_tool
from .capabilities import (
    METHOD_CAPABILITY_TYPE,
    TOOL_CALL_CAP_TYPE,
    CallLimitExceededError,
    CapabilityError,
    Constraint,
    ConstraintError,
    ConstraintSet,
    MethodCapability,
    MissingParamError,
    Param,
    ToolCallCap,
    TypeMismatchError,
    ViolationError,
    method_matches_pattern,
    pattern_is_subset,
)
from .codeact import JS_CODEACT_PROMPT, create_amla_codeact, create_amla_sandbox
from .langgraph import ExecutionResult, SandboxTool
from .runtime import Runtime, RuntimeConfig, RuntimeError, RuntimeStatus
from .runtime.wasm import AsyncToolHandler, SyncToolHandler, ToolHandler, precompile_module
from .sandbox import Sandbox
from .tools import (
    ToolDefinition,
    capability_from_function,
    create_tool_handler,
    format_tool_descriptions_js,
    from_anthropic_tools,
    from_claude,
    from_langchain,
    from_openai,
    from_openai_tools,
    tool_from_function,
)

__all__ = [
    "JS_CODEACT_PROMPT",
    "METHOD_CAPABILITY_TYPE",
    "TOOL_CALL_CAP_TYPE",
    "AsyncToolHandler",
    "AuditCollector",
    "AuditConfig",
    "AuditEntry",
    "CallLimitExceededError",
    "CapabilityError",
    "Constraint",
    "ConstraintError",
    "ConstraintSet",
    "ExecutionResult",
    "MethodCapability",
    "MissingParamError",
    "Param",
    "Runtime",
    "RuntimeConfig",
    "RuntimeError",
    "RuntimeStatus",
    "Sandbox",
    "SandboxTool",
    "SyncToolHandler",
    "ToolCallCap",
    "ToolDefinition",
    "ToolHandler",
    "TypeMismatchError",
    "ViolationError",
    "capability_from_function",
    "create_amla_codeact",
    "create_amla_sandbox",
    "create_sandbox_tool",
    "create_tool_handler",
    "format_tool_descriptions_js",
    "from_anthropic_tools",
    "from_claude",
    "from_langchain",
    "from_openai",
    "from_openai_tools",
    "method_matches_pattern",
    "pattern_is_subset",
    "precompile_module",
    "tool_from_function",
]
