"""Writes rows as CSV, JSON Lines or XLSX, so that text stays text in a spreadsheet."""

import codecs
import csv
import errno
import json
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, BinaryIO, Literal

from onlydata.errors import InputError, ServiceError
from onlydata.ingest.formats.formulas import guard
from onlydata.ingest.formats.sheet_cells import cell_text, escape_text

Format = Literal["csv", "jsonl", "xlsx"]
Rows = Iterable[Mapping[str, Any]]

XLSX_ROWS = 1_048_576
XLSX_CELL_CHARACTERS = 32_767


def write_table(stream: BinaryIO, format: Format, columns: Sequence[str], rows: Rows) -> int:
    """Write these columns of each row, and return the number of rows."""
    write = {"csv": _write_csv, "jsonl": _write_jsonl, "xlsx": _write_xlsx}[format]
    return write(stream, columns, rows)


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _flat(value: object) -> str | int | float:
    if value in (None, [], {}):
        return ""
    if isinstance(value, bool | list | dict):
        return _json(value)
    return value if isinstance(value, int | float) else str(value)


def _write_jsonl(stream: BinaryIO, columns: Sequence[str], rows: Rows) -> int:
    count = 0
    for row in rows:
        known = {column: row[column] for column in columns if row.get(column) is not None}
        stream.write(f"{_json(known)}\n".encode())
        count += 1
    return count


def _write_csv(stream: BinaryIO, columns: Sequence[str], rows: Rows) -> int:
    writer = csv.writer(codecs.getwriter("utf-8")(stream))
    writer.writerow(map(guard, columns))
    count = 0
    for row in rows:
        values = (_flat(row.get(column)) for column in columns)
        writer.writerow(guard(value) if isinstance(value, str) else value for value in values)
        count += 1
    return count


def _write_xlsx(stream: BinaryIO, columns: Sequence[str], rows: Rows) -> int:
    from openpyxl import Workbook  # Slow to import.
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("OnlyData")
    sheet.freeze_panes = "A2"

    def cell(value: str | int | float, column: str, number: int) -> object:
        if value == "":
            return None
        # A number stays a number unless a spreadsheet would round it.
        if not isinstance(value, str) and _is_exact(value):
            return value
        text = escape_text(str(value))
        if len(text) > XLSX_CELL_CHARACTERS:
            raise InputError(
                f"Column {column!r} of row {number} is longer than the {XLSX_CELL_CHARACTERS:,} "
                "characters of an XLSX cell. Use the format csv or jsonl."
            )
        if text[0] not in "=+-@#'":
            return text
        literal = WriteOnlyCell(sheet, text)
        literal.data_type = "s"
        literal.quotePrefix = True  # It stays text when someone edits the cell.
        return literal

    count = 0
    with closing(sheet):
        sheet.append([cell(column, column, 1) for column in columns])
        for count, row in enumerate(rows, 1):
            if count >= XLSX_ROWS:
                raise InputError(
                    f"XLSX holds only {XLSX_ROWS:,} rows. Use the format csv or jsonl."
                )
            sheet.append([cell(_flat(row.get(column)), column, count + 1) for column in columns])
    book.save(stream)
    return count


def _is_exact(number: int | float) -> bool:
    return abs(number) < 1e15 and float(cell_text(float(number), "")) == number


@contextmanager
def output_file(path: Path, *, overwrite: bool) -> Iterator[BinaryIO]:
    """Write beside `path` and rename at the end, so a failure leaves any old file whole."""
    try:
        _check_target(path, overwrite)
        target = path.resolve()
        partial = target.with_name(f".onlydata-{secrets.token_hex(8)}.part")
        try:
            with partial.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, partial)
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
            _check_target(path, overwrite)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        fault = ServiceError if error.errno in (errno.ENOSPC, errno.EDQUOT) else InputError
        raise fault(
            f"Cannot write {str(path)!r}: {error.strerror}. Choose another place."
        ) from error


def _check_target(path: Path, overwrite: bool) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{str(path)!r} is a folder or a device. Give the name of a file.")
    if path.exists() and not overwrite:
        raise InputError(f"{str(path)!r} exists. Choose another name, or pass --overwrite.")
