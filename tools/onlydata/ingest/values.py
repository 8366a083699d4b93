"""Check and clean one value, in the same way for an import and for an edit."""

import re
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from onlydata.errors import InputError
from onlydata.graph.attributes import ENTITY_TYPES
from onlydata.identity.text import clean_cell

_LONGEST = {"name": 500, "sector": 200, "website_raw": 4000, "website": 4000}
_LONGEST_OTHER = 50_000
_ONE_LINE = ("name", "sector")
_ESCAPED_NUL = re.compile(rb"(?<!\\)(?:\\\\)*\\u0000")
_TEXTS = TypeAdapter(list[str])


def text_value(name: str, value: object) -> str | None:
    """Return the value as it is stored, or None for a blank."""
    if not isinstance(value, str):
        if value is None:
            return None
        if isinstance(value, bool) or not isinstance(value, int | float):
            raise InputError(f"{name} must be text.")
        value = str(value)
    text = clean_cell(value)
    if text is None:
        return None
    if len(text) > (longest := _LONGEST.get(name, _LONGEST_OTHER)):
        raise InputError(f"{name} is longer than {longest:,} characters.")
    if name == "entity_type":
        return _entity_type(text)
    return " ".join(text.split()) if name in _ONE_LINE else text


def _entity_type(text: str) -> str:
    if text.lower() not in ENTITY_TYPES:
        raise InputError(f"entity_type {text[:60]!r} is not one of {', '.join(ENTITY_TYPES)}.")
    return text.lower()


def sector_values(value: object) -> list[str]:
    """Read one sector, several joined by semicolons, or a list of them."""
    if isinstance(value, str):
        try:
            value = _TEXTS.validate_json(value) if value.startswith('["') else value.split(";")
        except ValidationError as error:
            raise InputError(f"sector {value[:60]!r} is not a list of names.") from error
    names = (text_value("sector", each) for each in (value if isinstance(value, list) else [value]))
    return list(dict.fromkeys(filter(None, names)))


def storable_json(value: Any) -> bytes:
    """Serialise what is about to be stored, and refuse text that PostgreSQL cannot hold."""
    try:
        encoded = to_json(value, inf_nan_mode="strings")
    except PydanticSerializationError as error:
        raise InputError("A value is not valid Unicode text.") from error
    if b"\\u0000" in encoded and _ESCAPED_NUL.search(encoded):
        raise InputError("A value holds a NUL byte.")
    return encoded
