"""Reads CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import count

from onlydata.ingest.formats import limits
from onlydata.ingest.formats.formulas import unguard
from onlydata.ingest.formats.grid import GridRow, Header, build_table, find_header, require_header
from onlydata.ingest.formats.rows import Table

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_SAMPLE_LINES = 2_000
_BAD_QUOTE = 'A quote (") is not closed, or is not doubled inside a quoted cell. Correct it.'

# The default would fail on a long cell before our own limit can name its row and column.
csv.field_size_limit(limits.FILE_BYTES)


def read_delimited(text: str, known_columns: Collection[str]) -> Table:
    declared = _SEPARATOR_LINE.match(text)
    lines = io.StringIO(text[declared.end() :] if declared else text, newline="").readlines()
    headers = {
        separator: find_header(_rows(lines[:_SAMPLE_LINES], separator), known_columns)
        for separator in (declared[1] if declared else _SEPARATORS)
    }
    separator = max(headers, key=lambda separator: _merit(headers[separator]))
    header = require_header(headers[separator])
    rows = _rows(lines, separator, len(header.cells))
    return build_table(header.cells, (row for row in rows if row.number > header.number))


def _merit(header: Header | None) -> tuple[int, int]:
    return (header.score, header.filled) if header else (0, 0)


def _rows(lines: list[str], separator: str, width: int | None = None) -> Iterator[GridRow]:
    for number, (cells, problem) in zip(count(1), _records(lines, separator, width)):
        trimmed = [unguard(cell.strip()) if "'" in cell else cell.strip() for cell in cells]
        if any(trimmed):
            yield GridRow(number, trimmed, problem)


def _records(
    lines: list[str], separator: str, width: int | None
) -> Iterator[tuple[list[str], str | None]]:
    """Yield each record and its problem, and carry on after one whose quotes are broken."""
    start = 0
    while start < len(lines):
        offset = start
        remaining = map(lines.__getitem__, range(offset, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = offset + reader.line_num
                swallowed = end - start > 2 and _are_whole_rows(lines[start:end], separator, width)
                yield cells, _swallowed(start, end) if swallowed else None
                start = end
        except csv.Error:
            end = offset + reader.line_num
            # A last line with a quote may be the sound start of a record, so it is read again.
            if (
                end - start > 1
                and '"' in lines[end - 1]
                and _fits(lines[end - 1], separator, width)
            ):
                end -= 1
            yield from _line_by_line(lines[start:end], separator, width)
            start = end


def _line_by_line(
    lines: list[str], separator: str, width: int | None
) -> Iterator[tuple[list[str], str | None]]:
    """Salvage the lines that a broken quote ran over. Only whole rows are trusted."""
    for line in lines:
        cells = _split(line.rstrip("\r\n") + "\n", separator)
        if cells and cells[-1].endswith("\n"):  # The quote is still open at the end of the line.
            yield cells[:-1] or [line], _BAD_QUOTE
        elif width in (None, len(cells)):
            yield cells, None
        else:
            yield cells, f"This may be part of a broken cell here or above. {_BAD_QUOTE}"


def _split(line: str, separator: str) -> list[str]:
    return next(csv.reader([line], delimiter=separator, skipinitialspace=True))


def _fits(line: str, separator: str, width: int | None) -> bool:
    """Whether the line is a whole row, or opens a cell that goes on below."""
    cells = _split(line, separator)
    return width in (None, len(cells)) or cells[-1].endswith(("\r", "\n"))


def _are_whole_rows(lines: list[str], separator: str, width: int | None) -> bool:
    """Two stray quotes make valid CSV of everything between them."""
    return width != 1 and all(line.count(separator) + 1 == width for line in lines)


def _swallowed(start: int, end: int) -> str:
    return (
        f'Quotes (") join lines {start + 1} to {end} into one cell, but each looks like a row. '
        "Remove the stray quotes."
    )
