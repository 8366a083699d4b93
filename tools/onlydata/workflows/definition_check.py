"""`dataset check`: beyond a valid definition, whether its files read and its mornings can work."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, Field

from onlydata.datasets.definition import Definition, locate_files
from onlydata.datasets.registry import check_include
from onlydata.errors import InputError
from onlydata.ingest.columns import column_key
from onlydata.ingest.tables import read_table
from onlydata.store.database import Connection


class CheckedDefinition(BaseModel):
    dataset: str
    title: str
    warnings: list[str] = Field(description="What is allowed, but probably not meant.")


def check_definition(
    conn: Connection, definition: Definition, folder: Path | None
) -> CheckedDefinition:
    """Raise InputError, naming the key, for what a save or a morning would fail on."""
    check_include(conn, definition)
    paths = locate_files(definition, folder)
    maps = {f"sources[{n}].file": source.map for n, source in enumerate(definition.sources)}
    warnings = []
    for key, name in definition.named_files():
        if paths[name].exists():
            _check_file(key, paths[name], maps.get(key) or {})
        else:
            warnings.append(f"{key}: {name} is not there yet.")
    return CheckedDefinition(
        dataset=definition.slug, title=definition.title, warnings=[*warnings, *_doubts(definition)]
    )


def _check_file(key: str, path: Path, column_map: dict[str, str]) -> None:
    try:
        columns = read_table(path).columns
    except InputError as error:
        raise InputError(f"{key}: {error}") from error
    known = set(map(column_key, columns))
    for column in column_map:
        if column_key(column) not in known:
            raise InputError(
                f"{key.removesuffix('file')}map.{column}: {path.name} has no such column. "
                f"It has: {', '.join(columns)[:500]}."
            )


def _doubts(definition: Definition) -> Iterator[str]:
    if definition.searches and not definition.criteria:
        yield "criteria: there are none, so the agent must guess what belongs."
    if definition.searches and not definition.budget.additions:
        yield "budget.additions: at 0 the searches never run."
    if definition.schedule and not definition.schedule.timezone:
        yield "schedule.timezone: there is none, so the cron time is UTC."
    if not definition.schedule and any(not source.file for source in definition.sources):
        yield "schedule: there is none, so `run --due` passes this dataset by."
