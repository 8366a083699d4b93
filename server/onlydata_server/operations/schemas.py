"""JSON Schema for arguments, without the parts that cost a model tokens and tell it nothing."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

Schema = dict[str, Any]


class Untitled(GenerateJsonSchema):
    """Leaves out the titles that only repeat a name."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        generated.pop("title", None)
        return generated


class _Compact(Untitled):
    """An optional argument is simply left out, so null needs no mention."""

    def nullable_schema(self, schema: core_schema.NullableSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        generated = super().default_schema(schema)
        if not generated.get("default"):
            generated.pop("default", None)
        return generated

    def model_schema(self, schema: core_schema.ModelSchema) -> JsonSchemaValue:
        generated = super().model_schema(schema)
        # A class's docstring is written for programmers.
        generated.pop("description", None)
        return generated


def compact_schema(model: type[BaseModel]) -> Schema:
    schema = model.model_json_schema(schema_generator=_Compact)
    definitions = schema.pop("$defs", {})
    inlined: Schema = _inline(schema, definitions)
    return inlined


def _inline(node: Any, definitions: Schema) -> Any:
    """Replace each `$ref` by its target: several clients follow no references."""
    if isinstance(node, list):
        return [_inline(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    target = definitions[node["$ref"].rpartition("/")[2]] if "$ref" in node else {}
    return {
        key: _inline(value, definitions) for key, value in (target | node).items() if key != "$ref"
    }
