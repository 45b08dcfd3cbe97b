"""JSON Schemas from type hints, in Amla's spelling."""

from __future__ import annotations

from typing import Any, get_origin

from .. import ConfigError
from .._schema import Describer, parameter_note


def amla_spelling(schema: dict[str, Any]) -> dict[str, Any]:
    """An optional has one type, and `nullable`."""
    schema, names = dict(schema), schema.get("type")
    if isinstance(names, list) and len(names) == 2 and "null" in names and "anyOf" not in schema:
        schema.update(type=names[1 - names.index("null")], nullable=True)
    if isinstance(schema.get("items"), dict):
        schema["items"] = amla_spelling(schema["items"])
    if "properties" in schema:
        schema["properties"] = {name: amla_spelling(member) for name, member in schema["properties"].items()}
    return schema


def standard_schema(schema: Any) -> Any:
    """With `nullable`, which validators ignore, spelt as JSON Schema has it."""
    if isinstance(schema, list):
        return [standard_schema(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    schema = {key: it if key in ("enum", "const", "default") else standard_schema(it) for key, it in schema.items()}
    if schema.get("nullable") is True and isinstance(schema.get("type"), str):
        schema["type"] = [schema["type"], "null"]
        if "enum" in schema:
            schema["enum"] = [*schema["enum"], None]
    return schema


def describable(hint: Any) -> Any:
    """Amla accepts any hint, so one with no JSON form takes any value."""
    try:
        Describer().describe(hint)
    except ConfigError:
        return Any
    return hint


def python_type_to_json_schema(py_type: Any) -> str | dict[str, Any]:
    """A bare type name where that says it all, or else a schema."""
    if get_origin(py_type) is dict:
        return "object"
    describer = Describer()
    schema = amla_spelling(describer.finish(describer.describe(describable(py_type))))
    is_bare = schema.keys() == {"type"} and isinstance(schema["type"], str) and schema["type"] != "null"
    return str(schema["type"]) if is_bare else schema


def dataclass_to_schema(dc_type: type) -> dict[str, Any]:
    describer = Describer()
    return amla_spelling(describer.finish(describer.describe(dc_type)))


def extract_param_description(docstring: str | None, param_name: str) -> str | None:
    lines = (docstring or "").expandtabs().splitlines()
    start = next((index for index, line in enumerate(lines) if line.strip() == "Args:"), len(lines))
    return parameter_note("\n".join(["Args:", *(f" {line}" for line in lines[start + 1 :])]), param_name)
