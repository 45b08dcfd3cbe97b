"""Schemas of Pydantic models. Imported only once a hint has one."""

from __future__ import annotations

from typing import Any

from pydantic.json_schema import GenerateJsonSchema


class _Arguments(GenerateJsonSchema):
    def model_fields_schema(self, schema: Any) -> dict[str, Any]:
        described = super().model_fields_schema(schema)
        # A field may answer to other names than the one that is offered, which a grant would not be testing.
        has_aliases = any("validation_alias" in field for field in schema["fields"].values())
        if has_aliases and self._config.extra != "allow":
            described.setdefault("additionalProperties", False)
        return described


class _Results(GenerateJsonSchema):
    def decimal_schema(self, schema: Any) -> dict[str, Any]:
        return {"type": "number"}


def model_schema(model: Any, *, is_result: bool) -> dict[str, Any]:
    mode, generator = ("serialization", _Results) if is_result else ("validation", _Arguments)
    return dict(model.model_json_schema(mode=mode, schema_generator=generator))
