"""As much of CBOR as Amla's tokens use."""

import io
from typing import Any

_MAX_DEPTH = 8
_NULL = b"\xf6"


def _head(major: int, number: int) -> bytes:
    if number < 24:
        return bytes([major << 5 | number])
    power = next(power for power in range(4) if number < 1 << (8 << power))
    return bytes([major << 5 | 24 + power]) + number.to_bytes(1 << power, "big")


def encode(value: Any) -> bytes:
    if value is None:
        return _NULL
    if isinstance(value, int):
        return _head(0, value)
    if isinstance(value, bytes):
        return _head(2, len(value)) + value
    if isinstance(value, str):
        return _head(3, len(value.encode())) + value.encode()
    if isinstance(value, list):
        return _head(4, len(value)) + b"".join(map(encode, value))
    return _head(5, len(value)) + b"".join(encode(key) + encode(item) for key, item in value.items())


def decode(data: bytes) -> Any:
    """Raises `ValueError` unless `data` is exactly what `encode` would give."""
    source = io.BytesIO(data)

    def read(depth: int) -> Any:
        first = source.read(1)
        if first == _NULL:
            return None
        major, number = divmod(first[0], 32) if first else (7, 0)
        if major not in (0, 2, 3, 4, 5) or number > 27 or depth > _MAX_DEPTH:
            raise ValueError("it is cut short, or is not the CBOR of a token")
        if number >= 24:
            number = int.from_bytes(source.read(1 << number - 24), "big")
        if major == 4:
            return [read(depth + 1) for _ in range(number)]
        if major == 5:
            return {str(read(depth + 1)): read(depth + 1) for _ in range(number)}
        if major == 0:
            return number
        content = source.read(min(number, len(data)))
        return content if major == 2 else content.decode()

    value = read(0)
    if encode(value) != data:
        raise ValueError("it is not canonical CBOR")
    return value
