"""Reads a file, in any format that can be imported, into rows of text."""

import re
from collections.abc import Collection
from pathlib import Path

from charset_normalizer import from_bytes

from onlydata.errors import InputError
from onlydata.ingest.formats import limits
from onlydata.ingest.formats.delimited import read_delimited
from onlydata.ingest.formats.json_records import read_json
from onlydata.ingest.formats.rows import Table, TableRow

__all__ = ["Table", "TableRow", "read_table"]

_ZIP = b"PK\x03\x04"
_OTHER_FORMATS = {
    b"\xd0\xcf\x11\xe0": "an old Excel workbook, or one with a password",
    b"%PDF-": "a PDF",
    b"\x1f\x8b": "compressed with gzip",
    b"PAR1": "Parquet",
}
_FENCE = re.compile(r"```\w*(?=[\r\n])")
_JSON_START = re.compile(r'\s*(?:\[\s*)?\{\s*"')


def read_table(path: Path, *, known_columns: Collection[str] = ()) -> Table:
    """Read CSV, TSV, XLSX, JSON or JSON Lines. `known_columns` help to find the header."""
    try:
        return _parse(_read_bytes(path), path.suffix.lower(), known_columns)
    except InputError as error:
        raise InputError(f"Cannot read {str(path)!r}. {error}") from error


def _read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size <= limits.FILE_BYTES:
            with path.open("rb") as stream:
                # A pipe has no size to check first.
                data = stream.read(-1 if path.is_file() else limits.FILE_BYTES + 1)
            if len(data) <= limits.FILE_BYTES:
                return data
    except OSError as error:
        raise InputError(f"{error.strerror}. Check the path.") from error
    raise InputError(f"It is larger than {limits.FILE_BYTES:,} bytes. Split it into several files.")


def _parse(data: bytes, suffix: str, known_columns: Collection[str]) -> Table:
    if data.startswith(_ZIP):
        from onlydata.ingest.formats.workbook import read_workbook  # openpyxl is slow to import.

        return read_workbook(data, known_columns)
    for signature, description in _OTHER_FORMATS.items():
        if data.startswith(signature):
            raise InputError(f"It is {description}. Save it as plain CSV or XLSX.")
    text = _decode(data)
    if max(text.count("\n"), text.count("\r")) > limits.LINES:
        raise InputError(f"It has more than {limits.LINES:,} lines. Split it into several files.")
    text = _without_fence(text)
    named_as_lines = suffix in (".jsonl", ".ndjson")
    if (text.strip() and (named_as_lines or suffix == ".json")) or _JSON_START.match(text):
        return read_json(text, known_columns, named_as_lines=named_as_lines)
    return read_delimited(text, known_columns)


def _without_fence(text: str) -> str:
    """Drop the Markdown fence around text pasted from a chat. Line numbers stay the same."""
    opening = _FENCE.match(text)
    return text[opening.end() :].rstrip().removesuffix("```") if opening else text


def _decode(data: bytes) -> str:
    # With a sample this small the library goes by what decodes: a byte-order mark, then UTF-8,
    # then Windows-1252. Its guesses by language get the accents of short files wrong.
    decoded = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp1252"],
        steps=1,
        chunk_size=1,
        threshold=float("inf"),
        preemptive_behaviour=False,
    ).best()
    if decoded is None:
        raise InputError("It is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return str(decoded)
