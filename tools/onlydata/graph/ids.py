"""Ids as users see them: a prefix and the row's number, such as `co_12` or `run_3`."""

import re
from typing import Literal

from onlydata.errors import InputError

Kind = Literal["company", "person"]
Prefix = Literal["co", "pe", "run", "rev", "mrg"]

ENTITY_PREFIXES: dict[str, Prefix] = {"company": "co", "person": "pe"}
_ID = re.compile(r"([a-z]+)_([0-9]{1,18})")


def public_id(prefix: Prefix, number: int) -> str:
    return f"{prefix}_{number}"


def entity_id(kind: str, number: int) -> str:
    return public_id(ENTITY_PREFIXES[kind], number)


def id_number(prefix: Prefix, text: str) -> int | None:
    """Return the number in an id with this prefix, or None for any other text."""
    found = _ID.fullmatch(text.strip().lower())
    return int(found[2]) if found and found[1] == prefix else None


def require_id(prefix: Prefix, text: str) -> int:
    number = id_number(prefix, text)
    if number is None:
        raise InputError(f"{text!r} is not an id of the right kind. Give one such as {prefix}_12.")
    return number
