"""Amla's signed tokens. New code should use `wardian.Token`, which can also be narrowed."""

from __future__ import annotations

import os
import time
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone

from .. import SecretKey, TokenError, _native
from . import _cbor
from ._errors import RuntimeError
from .capabilities import TOOL_CALL_CAP_TYPE, ToolCallCap


@dataclass
class PCA:
    """A signed list of the method patterns that its holder may call."""

    cbor_bytes: bytes

    def to_cbor(self) -> bytes:
        return self.cbor_bytes


class EphemeralAuthority:
    """An Ed25519 key that lasts as long as this object."""

    __test__ = False  # pytest would collect it under its other name.

    def __init__(self) -> None:
        self._seed = os.urandom(32)

    @classmethod
    def from_seed(cls, seed: bytes) -> EphemeralAuthority:
        if len(seed) != 32:
            raise ValueError(f"Seed must be exactly 32 bytes, got {len(seed)}")
        authority = cls()
        authority._seed = bytes(seed)
        return authority

    def public_key_hex(self) -> str:
        return SecretKey(f"ed25519-secret:{self._seed.hex()}").public_key

    def public_key_bytes(self) -> bytes:
        return bytes.fromhex(self.public_key_hex().removeprefix("ed25519:"))

    def create_pca(
        self,
        capabilities: Sequence[str] | None = None,
        expires_in_secs: int = 3600,
        designated_executor: bytes | None = None,
    ) -> PCA:
        """`capabilities` are patterns, each with or without `tool_call:` in front."""
        patterns = ["**"] if capabilities is None else [it.removeprefix("tool_call:") for it in capabilities]
        expires = datetime.fromtimestamp(int(time.time() + expires_in_secs), timezone.utc)
        body = {
            "version": [0, 1],
            "capabilities": [
                {"key": ToolCallCap(it).key(), "type": TOOL_CALL_CAP_TYPE, "data": _cbor.encode({"tool": it})}
                for it in patterns
            ],
            "designated_executor": designated_executor or self.public_key_bytes(),
            "expires_at": expires.isoformat(),
            "issuer": self.public_key_bytes(),
        }
        return PCA(_cbor.encode({**body, "signature": _native.sign(self._seed, _cbor.encode(body))}))


TestAuthority = EphemeralAuthority


def verify(token: bytes, trusted_authorities: Sequence[str]) -> _native.Pca:
    try:
        return _native.Pca(bytes(token), list(trusted_authorities))
    except TokenError as error:
        raise RuntimeError(f"Failed to create runtime: {error}") from None
