"""pip looks for OpenSSL, and TLS is the host's."""

from typing import Any


def adapt(module: Any) -> None:
    module.has_tls = lambda: True
