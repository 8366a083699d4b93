"""All that commands print. Users' text passes through here, so it stays text."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from onlydata.characters import UNPRINTABLE
from onlydata_server.operations.results import as_document

if TYPE_CHECKING:
    from pydantic import BaseModel

R = TypeVar("R", bound="BaseModel")

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]

# The library's advice names tools. At a terminal, these are what to type.
_COMMANDS = {
    "get_entity with history": "`onlydata show REF --include history`",
    "list_changes": "`onlydata changes`",
    "list_reviews": "`onlydata review list`",
    "list_runs": "`onlydata runs`",
    "edit_entity": "`onlydata call edit_entity`",
}
# What a user typed stands in quotes, and is passed over.
_TOOL_OR_QUOTE = re.compile(rf"""\B'[^']*'|"[^"]*"|(?<= )({"|".join(_COMMANDS)})\b""")
_LINE_BREAKS = re.compile(r"[\t\r\n]+")
# Wide enough that nothing is folded for `grep`.
_PIPE_WIDTH = 100_000


class Status(IntEnum):
    DONE = 0
    CHECK_FAILED = 1
    BAD_INPUT = 2
    SERVICE_FAILED = 3
    # As shells report SIGINT and SIGPIPE.
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class Heading(str):
    """A line that opens a section."""


@dataclass(frozen=True)
class Table:
    rows: Sequence[Sequence[object]]
    header: Sequence[str] = ()


Summary = Iterable[str | Table]


def report(result: R, as_json: bool, summarise: Callable[[R], Summary]) -> None:
    if as_json:
        print_json(as_document(result))
    else:
        print_summary(summarise(result))


def status_of(result: "BaseModel") -> Status:
    """A result can itself tell of a failure, by an `exit_status` or by `ok` being false."""
    unless_stated = Status.DONE if getattr(result, "ok", True) else Status.CHECK_FAILED
    return Status(getattr(result, "exit_status", unless_stated))


def print_json(document: dict[str, Any]) -> None:
    lines = json.dumps(document, ensure_ascii=False, indent=2).split("\n")
    # JSON is UTF-8 whatever the terminal's encoding is.
    typer.echo("\n".join(map(_escape, lines)).encode())


def print_summary(summary: Summary) -> None:
    for position, part in enumerate(summary):
        if isinstance(part, Table):
            text = _lay_out(part)
        elif isinstance(part, Heading):
            text = ("\n" if position else "") + typer.style(printable(part), bold=True)
        else:
            text = printable(part)
        if text:
            typer.echo(_encodable(text))


def print_failure(message: str, status: Status, as_json: bool) -> Status:
    lines = _TOOL_OR_QUOTE.sub(lambda found: _COMMANDS.get(found[1], found[0]), message).split("\n")
    typer.echo("Error: " + "\n  ".join(map(printable, lines)), err=True)
    if as_json:
        print_json({"error": message, "status": status})
    return status


def print_progress(message: str) -> None:
    typer.echo(printable(message), err=True)


def printable(value: object) -> str:
    """Return the value as one line that a terminal shows and does not obey."""
    return "" if value is None else _escape(_LINE_BREAKS.sub(" ", str(value)))


def _escape(text: str) -> str:
    return UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def _encodable(text: str) -> str:
    encoding = sys.stdout.encoding
    return text.encode(encoding, "backslashreplace").decode(encoding)


def _lay_out(table: Table) -> str:
    from rich.console import Console
    from rich.padding import Padding
    from rich.table import Table as Grid
    from rich.text import Text

    if not table.rows:
        return ""
    grid = Grid(box=None, pad_edge=False, show_header=bool(table.header), header_style="dim")
    for position, cells in enumerate(zip(*table.rows, strict=True)):
        grid.add_column(
            Text(printable(table.header[position]) if table.header else ""),
            justify="right" if any(type(cell) is int for cell in cells) else "left",
            overflow="fold",
        )
    for row in table.rows:
        grid.add_row(*(Text(f"{c:,}" if type(c) is int else printable(c)) for c in row))
    console = Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)
    with console.capture() as capture:
        console.print(Padding.indent(grid, 2))
    return "\n".join(line.rstrip() for line in capture.get().splitlines())
