"""The shell-only layer under `Sandbox`."""

from .wasm import Runtime, RuntimeConfig, RuntimeError, RuntimeStatus

__all__ = ["Runtime", "RuntimeConfig", "RuntimeError", "RuntimeStatus"]
