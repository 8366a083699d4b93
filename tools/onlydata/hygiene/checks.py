"""Runs a check: counts the rows that its query gives, and words the first few."""

from typing import NamedTuple

from onlydata.graph.ids import Prefix, public_id
from onlydata.store.database import Connection

SAMPLES = 5
_LONGEST_VALUE = 120
_ID_COLUMNS: dict[str, Prefix] = {"business_id": "co", "person_id": "pe"}


class Violations(NamedTuple):
    total: int
    samples: list[str]


def run_check(conn: Connection, check: str) -> Violations:
    # With no parameters, a % in the check needs no escape.
    cursor = conn.execute(
        f"SELECT count(*) OVER (), * FROM (\n{check}\n) violations ORDER BY 2 LIMIT {SAMPLES}"
    )
    columns = [column.name for column in cursor.description or ()][1:]
    rows = cursor.fetchall()
    samples = [", ".join(map(_cell, columns, values)) for _, *values in rows]
    return Violations(rows[0][0] if rows else 0, samples)


def _cell(column: str, value: object) -> str:
    if column in _ID_COLUMNS and isinstance(value, int):
        return public_id(_ID_COLUMNS[column], value)
    # repr shows blanks and escapes control characters.
    shown = repr(value[:_LONGEST_VALUE]) if isinstance(value, str) else str(value)[:_LONGEST_VALUE]
    return f"no {column}" if value is None else f"{column} {shown}"
