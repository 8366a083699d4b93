"""Pages of results, their limits and their keyset cursors."""

import base64
import zlib
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

from pydantic import BaseModel, Field, TypeAdapter
from pydantic_core import to_json

from onlydata.errors import InputError

DEFAULT_LIMIT = 20
MAX_LIMIT = 200
_CHECK_BYTES = 4

T = TypeVar("T")

# A field of a result that every dump leaves out while its value is unknown.
Omittable = Annotated[T | None, Field(exclude_if=lambda value: value is None)]


class Page(BaseModel, Generic[T]):
    items: list[T]
    total: int
    next_cursor: str | None = None


def check_limit(limit: int) -> int:
    if not 1 <= limit <= MAX_LIMIT:
        raise InputError(f"The limit is {limit}. Give one from 1 to {MAX_LIMIT}.")
    return limit


def encode_cursor(scope: object, key: object) -> str:
    """Wrap the sort key of a page's last row. `scope` is any JSON value that names the question."""
    body = to_json(key)
    return base64.urlsafe_b64encode(_check(scope, body) + body).decode().rstrip("=")


def decode_cursor(scope: object, cursor: str, shape: type[T]) -> T:
    """Return the key in a cursor as `shape`, such as `int` or `tuple[float, int]`."""
    refusal = InputError(
        "The cursor does not belong to this question. Pass it unchanged, with the same arguments"
        " as the call that gave it, or leave it out to start again."
    )
    try:
        raw = base64.urlsafe_b64decode(cursor.strip() + "==")
        check, body = raw[:_CHECK_BYTES], raw[_CHECK_BYTES:]
        key = TypeAdapter(shape).validate_json(body)
    except ValueError as error:
        raise refusal from error
    if check != _check(scope, body):
        raise refusal
    return key


def cut_page(
    rows: Sequence[T], limit: int, scope: object, key: Callable[[T], Any]
) -> tuple[Sequence[T], str | None]:
    """Split up to `limit + 1` fetched rows into those to show and the cursor to the rest."""
    if len(rows) <= limit:
        return rows, None
    return rows[:limit], encode_cursor(scope, key(rows[limit - 1]))


def _check(scope: object, body: bytes) -> bytes:
    return zlib.crc32(to_json(scope) + body).to_bytes(_CHECK_BYTES)
