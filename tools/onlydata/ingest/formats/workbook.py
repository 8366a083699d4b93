"""Reads XLSX."""

import io
import warnings
import zlib
from collections.abc import Collection
from typing import Any
from zipfile import BadZipFile, ZipFile

from openpyxl import load_workbook

from onlydata.errors import InputError
from onlydata.identity.domains import registrable_domain
from onlydata.ingest.columns import usual_field
from onlydata.ingest.formats import limits
from onlydata.ingest.formats.grid import (
    HEADER_SEARCH_ROWS,
    GridRow,
    Header,
    build_table,
    checked_header,
    find_header,
    heading_score,
    require_rows,
)
from onlydata.ingest.formats.rows import Table, column_names
from onlydata.ingest.formats.sheets import Sheet, put_cell, read_sheet

# openpyxl has no error of its own for a damaged file; ParseError is a SyntaxError.
_DAMAGE = (
    BadZipFile,
    zlib.error,
    EOFError,
    OSError,
    LookupError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


def read_workbook(data: bytes, known_columns: Collection[str]) -> Table:
    try:
        # openpyxl warns of styles and extensions that it would lose on saving. We never save.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            sheet, header, notes = _read_best_sheet(data, known_columns)
    except _DAMAGE as error:
        raise InputError(
            f"It is damaged, or is not an XLSX workbook ({error!r}). Save it again as XLSX or CSV."
        ) from error
    rows = [row for row in sheet.rows if row.number > header.number]
    width = max(len(row.cells) for row in [header, *rows])
    headings = header.cells + [""] * (width - len(header.cells))
    rows = _flag_uncalculated(sheet, headings, rows, known_columns)
    _apply_links(sheet, headings, rows)
    table = build_table(headings, rows)
    table.notes += notes
    return table


def _read_best_sheet(data: bytes, known: Collection[str]) -> tuple[Sheet, GridRow, list[str]]:
    with ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_XLSX_BYTES:
            raise InputError(
                f"It unpacks to more than {limits.UNPACKED_XLSX_BYTES:,} bytes. Save it as CSV."
            )
    book = load_workbook(io.BytesIO(data), read_only=True, keep_links=False)
    headers: dict[Any, Header] = {
        worksheet: header
        for worksheet in book.worksheets
        if worksheet.sheet_state == "visible"
        and (header := find_header(read_sheet(worksheet, HEADER_SEARCH_ROWS).rows, known))
    }
    # A cover sheet may say `Company` once. Among real lists the first one wins.
    best: Any = max(headers, key=lambda worksheet: min(headers[worksheet].score, 2), default=None)
    header_row = checked_header(require_rows(headers.get(best)))
    notes = [
        f"Sheet {worksheet.title!r} was not read, only {best.title!r}. "
        "To import it, save it as a file of its own."
        for worksheet in headers
        if worksheet is not best
    ]
    return read_sheet(best), header_row, notes


def _flag_uncalculated(
    sheet: Sheet, headings: list[str], rows: list[GridRow], known: Collection[str]
) -> list[GridRow]:
    """A formula with no saved value rejects its row if the column could become a field."""
    fields = {
        index: heading
        for index, heading in enumerate(headings)
        if usual_field(heading) or heading_score([heading], known)
    }
    problems = {
        number: f"Column {fields[index]!r} holds a formula with no saved value. "
        "Open the file in a spreadsheet program and save it again."
        for number, index in sorted(sheet.uncalculated)
        if index in fields
    }
    return [GridRow(row.number, row.cells, problems.get(row.number)) for row in rows]


def _apply_links(sheet: Sheet, headings: list[str], rows: list[GridRow]) -> None:
    """`Visit` in the website column becomes its target. Other links get a column of their own."""
    names = column_names(headings)
    cells_by_number = {row.number: row.cells for row in rows}
    link_columns: dict[int, int] = {}
    for (number, index), target in sheet.links.items():
        cells = cells_by_number.get(number, [])
        if index >= min(len(cells), len(names)) or cells[index] == target:
            continue
        if usual_field(names[index]) == "website" and not registrable_domain(cells[index]):
            cells[index] = target
            continue
        if index not in link_columns:
            link_columns[index] = len(headings)
            headings.append(f"{names[index]} (hyperlink)")
        put_cell(cells, link_columns[index], target)
