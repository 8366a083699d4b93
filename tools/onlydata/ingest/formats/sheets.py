"""Streams one XLSX sheet.

openpyxl's streaming mode drops hyperlinks and merged ranges, and gives either a formula or its
value. Its full mode makes an object for every cell of a range. So this module, and no other,
drives the parser beneath both.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any
from xml.etree.ElementTree import Element

from openpyxl.cell.read_only import ReadOnlyCell
from openpyxl.packaging.relationship import get_dependents, get_rels_path
from openpyxl.utils import range_boundaries
from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

from onlydata.ingest.formats import limits
from onlydata.ingest.formats.grid import GridRow
from onlydata.ingest.formats.sheet_cells import cell_text

_LINK_FORMULA = re.compile(r'=HYPERLINK\(\s*"([^"]+)"\s*(?:[,;]\s*"([^"]*)"\s*\)$|[,;)])', re.I)

Place = tuple[int, int]  # The row's number, and the column's index from 0.


@dataclass
class Sheet:
    rows: list[GridRow] = field(default_factory=list)
    links: dict[Place, str] = field(default_factory=dict)
    uncalculated: set[Place] = field(default_factory=set)


class _Parser(WorkSheetParser):
    def parse_cell(self, element: Element) -> dict[str, Any]:
        cell: dict[str, Any] = dict(super().parse_cell(element))
        formula = element.find(FORMULA_TAG)
        cell["formula"] = None if formula is None else f"={formula.text or ''}"
        return cell


def read_sheet(worksheet: Any, most_rows: int | None = None) -> Sheet:
    """Read a sheet of a workbook that was loaded read-only."""
    book = worksheet.parent
    sheet = Sheet()
    with worksheet._get_source() as source:
        parser = _Parser(
            source,
            worksheet._shared_strings,
            data_only=True,
            epoch=book.epoch,
            date_formats=book._date_formats,
            timedelta_formats=book._timedelta_formats,
        )
        rows = (_row(worksheet, number, cells, sheet) for number, cells in parser.parse())
        sheet.rows = list(islice((row for row in rows if row.cells), most_rows))
    _add_links(worksheet, parser, sheet)
    for merged in parser.merged_cells.mergeCell if parser.merged_cells else ():
        _fill_down(sheet, merged.ref)
    return sheet


def _row(worksheet: Any, number: int, cells: list[dict[str, Any]], sheet: Sheet) -> GridRow:
    texts: list[str] = []
    for cell in cells:
        index = cell["column"] - 1
        if text := _text(worksheet, cell, (number, index), sheet):
            put_cell(texts, index, text)
    return GridRow(number, texts)


def _text(worksheet: Any, cell: dict[str, Any], place: Place, sheet: Sheet) -> str:
    value, formula = cell["value"], cell["formula"]
    if formula and (link := _LINK_FORMULA.match(formula)):
        sheet.links[place] = link[1]
        value = value or link[2] or link[1]
    elif formula and value is None and cell["data_type"] != "str":
        sheet.uncalculated.add(place)
        value = formula
    elif cell["data_type"] == "e":
        return ""
    if cell["style_id"] and isinstance(value, int | float):
        styled = ReadOnlyCell(worksheet, *place, value, style_id=cell["style_id"])
        return cell_text(value, styled.number_format or "")
    return cell_text(value, "")


def put_cell(cells: list[str], index: int, text: str) -> None:
    limits.check_column_count(index + 1)
    cells.extend([""] * (index + 1 - len(cells)))
    cells[index] = text


def _add_links(worksheet: Any, parser: _Parser, sheet: Sheet) -> None:
    links = [link for link in parser.hyperlinks.hyperlink if link.id]
    if links:
        path = get_rels_path(worksheet._worksheet_path)  # type: ignore[no-untyped-call]
        relations = get_dependents(worksheet.parent._archive, path)
        targets = {relation.id: relation.target for relation in relations}
        for link in links:
            for row, index in _first_column(sheet, link.ref):
                sheet.links[row.number, index] = targets[link.id]


def _fill_down(sheet: Sheet, cell_range: str) -> None:
    """A cell merged over several rows speaks for each of them."""
    text = ""
    for row, index in _first_column(sheet, cell_range):
        text = text or "".join(row.cells[index : index + 1])
        if text:
            put_cell(row.cells, index, text)


def _first_column(sheet: Sheet, cell_range: str) -> Iterator[tuple[GridRow, int]]:
    left, top, _, bottom = range_boundaries(cell_range)
    if left and top and bottom:
        start = bisect_left(sheet.rows, top, key=lambda row: row.number)
        end = bisect_right(sheet.rows, bottom, key=lambda row: row.number)
        yield from ((row, left - 1) for row in sheet.rows[start:end])
