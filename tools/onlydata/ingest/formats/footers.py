"""Tells the totals and notes that a spreadsheet puts under its data from the data."""

import re
from collections.abc import Sequence
from itertools import takewhile

from onlydata.ingest.formats.rows import TableRow

_TOTAL = re.compile(
    r"(?:(?:grand |sub-?)?totals?|sum|average|count|gesamt|summe)"
    r"(?: (?:companies|people|contacts|records|rows))?[\s:=]*(?:\(?\d[\d,.]*(?: \w+)?\)?)?",
    re.I,
)
_SUBTOTAL = re.compile(r"sub-?total\b.*", re.I)
# Excel names each group's row `Idaho Total`, and then ends with `Grand Total`.
_GROUP_TOTAL = re.compile(r".* total|total(?: for .*)?", re.I)
_NOTE = re.compile(
    r"(?:sources?|notes?|legend|updated):|\*+ |©|copyright (?:\(c\)|©|\d)|confidential information"
    r"|(?:generated|exported|printed|last updated)(?::| (?:by|on|at|from)\b)",
    re.I,
)
_FIGURE = re.compile(r"[\W\d]*(?:\d ?(?:[kmb]|bn|usd|eur|companies|people|records|rows))?", re.I)
_LONGEST = 300


def footer_rows(rows: Sequence[TableRow]) -> set[int]:
    """The numbers of the rows that are no data. `Total` with a site or a town is a company."""
    tail = list(takewhile(_is_sparse, reversed(rows)))[::-1]
    footer = list(takewhile(_is_footer, reversed(tail)))
    # Below a blank row, a note shows that the lines around it are no data either.
    first_note = next((i for i, row in enumerate(tail) if _NOTE.match(_label(row))), None)
    if first_note is not None and len(tail) < len(rows):
        numbers = [row.number for row in rows[-len(tail) - 1 :]]
        gaps = [i for i in range(first_note + 1) if numbers[i + 1] > numbers[i] + 1]
        if gaps and all(len(row.cells) == 1 for row in tail[gaps[-1] :]):
            footer = [*tail[gaps[-1] :], *takewhile(_is_footer, reversed(tail[: gaps[-1]]))]
    has_groups = any(_label(row).lower().startswith("grand total") for row in footer)
    between = [
        row
        for row in rows
        if (
            _SUBTOTAL.fullmatch(_label(row)) or (has_groups and _GROUP_TOTAL.fullmatch(_label(row)))
        )
        and _is_sparse(row)
    ]
    return {row.number for row in (*footer, *between)}


def _label(row: TableRow) -> str:
    return next(iter(row.cells.values()), "")[:_LONGEST]


def _is_sparse(row: TableRow) -> bool:
    """Whether it has nothing but figures after its first cell, which a merge may repeat."""
    first, *others = row.cells.values() or [""]
    return not row.problem and all(
        cell == first or _FIGURE.fullmatch(cell[:_LONGEST]) for cell in others
    )


def _is_footer(row: TableRow) -> bool:
    label = _label(row)
    is_note = len(set(row.cells.values())) == 1 and _NOTE.match(label)
    return bool(is_note or _TOTAL.fullmatch(label))
