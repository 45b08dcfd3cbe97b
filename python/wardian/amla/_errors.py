"""The one exception of the runtime layer."""

import builtins


class RuntimeError(builtins.RuntimeError):
    """The runtime cannot be started as configured."""
