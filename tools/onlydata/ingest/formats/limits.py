"""The largest input that the readers take. docs/files.md states each figure."""

from onlydata.errors import InputError

FILE_BYTES = 1_000_000_000
UNPACKED_XLSX_BYTES = 2_000_000_000
LINES = 10_000_000
COLUMNS = 2_000
CELL_CHARACTERS = 1_000_000
JSON_DEPTH = 100


def check_column_count(count: int) -> None:
    if count > COLUMNS:
        raise InputError(f"It has more than {COLUMNS:,} columns. Remove those you do not need.")
