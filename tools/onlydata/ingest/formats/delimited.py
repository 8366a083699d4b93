"""Reads CSV and TSV."""

import csv
import io
import re
from collections.abc import Collection, Iterator

from onlydata.ingest.formats import limits
from onlydata.ingest.formats.formulas import unguard
from onlydata.ingest.formats.grid import (
    GridRow,
    build_table,
    checked_header,
    find_header,
    require_rows,
)
from onlydata.ingest.formats.rows import Table

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_SAMPLE_LINES = 2_000
_BAD_QUOTE = 'A quote (") is not closed, or is not doubled inside a quoted cell. Correct it.'
_AFTER_BAD_QUOTE = 'This may be the rest of a cell with a broken quote (") above. Correct that row.'
_SWALLOWED = (
    'Quotes (") join lines {} to {} into one cell, but each looks like a row. Remove the quotes.'
)

_Record = tuple[list[str], str | None]  # Its cells and its problem.

# The default would fail on a long cell before our own limit can name its row and column.
csv.field_size_limit(limits.FILE_BYTES)


def read_delimited(text: str, known_columns: Collection[str]) -> Table:
    declared = _SEPARATOR_LINE.match(text)
    lines = io.StringIO(text[declared.end() :] if declared else text, newline="").readlines()
    headers = {
        separator: require_rows(find_header(_rows(lines[:_SAMPLE_LINES], separator), known_columns))
        for separator in (declared[1] if declared else _SEPARATORS)
    }
    separator = max(headers, key=lambda each: (headers[each].score, headers[each].filled))
    header = checked_header(headers[separator])
    rows = _rows(lines, separator, len(header.cells))
    return build_table(header.cells, (row for row in rows if row.number > header.number))


def _rows(lines: list[str], separator: str, width: int | None = None) -> Iterator[GridRow]:
    """`width` is the header's, once that is known."""
    after_bad_quote = False
    for number, (cells, problem) in enumerate(_records(lines, separator, width), 1):
        trimmed = [unguard(cell.strip()) if "'" in cell else cell.strip() for cell in cells]
        if not any(trimmed):
            continue
        # The rest of a broken description must not turn into companies.
        if after_bad_quote and not problem and width not in (None, len(cells)):
            problem = _AFTER_BAD_QUOTE
        else:
            after_bad_quote = problem is not None
        yield GridRow(number, trimmed, problem)


def _records(lines: list[str], separator: str, width: int | None) -> Iterator[_Record]:
    """Yield each record, and read the lines that a broken quote ran over one by one."""
    start = 0
    while start < len(lines):
        offset = start
        remaining = map(lines.__getitem__, range(offset, len(lines)))
        reader = csv.reader(remaining, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                end = offset + reader.line_num
                swallowed = end - start > 2 and _are_whole_rows(lines[start:end], separator, width)
                yield cells, _SWALLOWED.format(start + 1, end) if swallowed else None
                start = end
        except csv.Error:
            # The line that showed the fault may itself start a sound record, so it is read again.
            end = max(offset + reader.line_num - 1, start + 1)
            yield from (_single_line(line, separator) for line in lines[start:end])
            start = end


def _single_line(line: str, separator: str) -> _Record:
    """Read as leniently as a spreadsheet does, but let no quote stay open."""
    ended = line.rstrip("\r\n") + "\n"
    cells = next(csv.reader([ended], delimiter=separator, skipinitialspace=True))
    if cells and cells[-1].endswith("\n"):
        return cells[:-1] if any(cells[:-1]) else [line], _BAD_QUOTE
    return cells, None


def _are_whole_rows(lines: list[str], separator: str, width: int | None) -> bool:
    """Two stray quotes make valid CSV of everything between them."""
    return width != 1 and all(line.count(separator) + 1 == width for line in lines)
