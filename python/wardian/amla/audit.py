"""Amla's audit entries. For a hash-chained log, use `wardian.Audit`."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .runtime import Runtime


@dataclass
class AuditConfig:
    output_path: Path | None = None
    agent_id: str | None = None
    trace_id: str | None = None
    capture_binary: bool = False
    binary_dir: Path | None = None
    custom_enricher: Callable[[dict[str, Any]], dict[str, Any]] | None = None


@dataclass
class AuditEntry:
    type: str
    session_id: str
    timestamp: datetime
    data: dict[str, Any]
    agent_id: str | None = None
    trace_id: str | None = None
    turn_id: int | None = None
    binary_path: Path | None = None

    def to_dict(self) -> dict[str, Any]:
        optional = {name: getattr(self, name) for name in ("agent_id", "trace_id", "turn_id")}
        optional["binary_path"] = self.binary_path and str(self.binary_path)
        head = {"type": self.type, "session_id": self.session_id, "timestamp": self.timestamp.isoformat()}
        return {**head, **self.data, **{name: it for name, it in optional.items() if it is not None}}

    def to_jsonl(self) -> str:
        return json.dumps(self.to_dict(), default=str)


class AuditCollector:
    """Keeps entries in memory, and appends them to the configured file."""

    def __init__(self, config: AuditConfig | None = None) -> None:
        self.config = config or AuditConfig()
        self.turn_id = 0
        self._entries: list[AuditEntry] = []
        self._file = Path(self.config.output_path).open("a", encoding="utf-8") if self.config.output_path else None  # noqa: SIM115
        if self.config.binary_dir:
            Path(self.config.binary_dir).mkdir(parents=True, exist_ok=True)

    @property
    def entries(self) -> list[AuditEntry]:
        return list(self._entries)

    def new_turn(self) -> int:
        self.turn_id += 1
        return self.turn_id

    def get_entries(self, entry_type: str | None = None, since: datetime | None = None) -> Iterator[AuditEntry]:
        for entry in self.entries:
            if entry_type in (None, entry.type) and (since is None or entry.timestamp >= since):
                yield entry

    def add_entry(self, entry: AuditEntry, *, write_to_file: bool = True) -> None:
        self._entries.append(entry)
        if write_to_file and self._file:
            print(entry.to_jsonl(), file=self._file, flush=True)

    def add_entries(self, entries: Iterable[AuditEntry], *, write_to_file: bool = True) -> None:
        for entry in entries:
            self.add_entry(entry, write_to_file=write_to_file)

    def capture_binary(self, content_hash: str, data: bytes) -> Path | None:
        if not self.config.binary_dir:
            return None
        path = Path(self.config.binary_dir) / f"{content_hash}.bin"
        path.write_bytes(data)
        return path

    def drain_from_runtime(self, runtime: Runtime) -> list[AuditEntry]:
        """Takes the entries that the runtime has made while it had no collector."""
        return [self._adopt(runtime._undrained.popleft()) for _ in range(len(runtime._undrained))]

    def _adopt(self, entry: AuditEntry) -> AuditEntry:
        entry.agent_id, entry.trace_id, entry.turn_id = self.config.agent_id, self.config.trace_id, self.turn_id
        if self.config.custom_enricher:
            entry.data = self.config.custom_enricher(entry.data)
        self.add_entry(entry)
        return entry

    def clear(self) -> None:
        self._entries.clear()

    def close(self) -> None:
        if self._file:
            self._file.close()
        self._file = None

    def __len__(self) -> int:
        return len(self._entries)

    def __enter__(self) -> AuditCollector:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
