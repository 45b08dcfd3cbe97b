"""Adds the function that `hashlib` otherwise takes from OpenSSL."""

from typing import Any


def adapt(module: Any) -> None:
    def pbkdf2_hmac(hash_name: str, password: bytes, salt: bytes, iterations: int, dklen: int | None = None) -> bytes:
        """Password based key derivation function 2 (RFC 8018), with HMAC as the pseudorandom function."""
        inner, outer = module.new(hash_name), module.new(hash_name)
        length = inner.digest_size if dklen is None else dklen
        if iterations < 1 or length < 1:
            raise ValueError(f"{'iteration value' if iterations < 1 else 'key length'} must be greater than 0.")
        key = bytes(memoryview(password))
        key = (module.new(hash_name, key).digest() if len(key) > inner.block_size else key).ljust(
            inner.block_size, b"\0"
        )
        inner.update(bytes(byte ^ 0x36 for byte in key))
        outer.update(bytes(byte ^ 0x5C for byte in key))
        derived = b""
        while len(derived) < length:
            message, block = bytes(memoryview(salt)) + (len(derived) // inner.digest_size + 1).to_bytes(4), 0
            for _ in range(iterations):
                first, second = inner.copy(), outer.copy()
                first.update(message)
                second.update(first.digest())
                message = second.digest()
                block ^= int.from_bytes(message)
            derived += block.to_bytes(inner.digest_size)
        return derived[:length]

    module.pbkdf2_hmac = pbkdf2_hmac
    module.__all__ += ("pbkdf2_hmac",)
