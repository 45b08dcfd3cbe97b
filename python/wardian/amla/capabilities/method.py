"""The names that Amla 0.1 used."""

from .tool_call import CallLimitExceededError, CapabilityError, ToolCallCap

__all__ = ["METHOD_CAPABILITY_TYPE", "CallLimitExceededError", "CapabilityError", "MethodCapability"]

METHOD_CAPABILITY_TYPE = "method"


class MethodCapability(ToolCallCap):
    """A `ToolCallCap` whose key starts with `cap:method:`."""

    def key(self) -> str:
        return f"cap:{METHOD_CAPABILITY_TYPE}:{self.method_pattern}"
