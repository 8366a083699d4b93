"""The one snapshot of a dataset's metrics that is kept for each day."""

import logging
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import psycopg
from psycopg.types.json import Jsonb
from pydantic import Field

from onlydata.datasets.measuring import Deltas, Metrics, measure, todays_snapshot
from onlydata.datasets.registry import Dataset, resolve_dataset
from onlydata.datasets.tallies import Tallies, keep_tallies, update_tallies
from onlydata.errors import InputError, ServiceError
from onlydata.store.connections import first_line
from onlydata.store.database import Connection, Database

__all__ = ["Deltas", "Metrics", "Snapshot", "append_record", "measure", "snapshot_metrics"]

T = TypeVar("T")

_log = logging.getLogger(__name__)

_RETRY_PAUSE_SECONDS = 0.2


class Snapshot(Metrics):
    dataset: str
    written: bool = Field(description="False when the day's snapshot was there and was kept.")


def snapshot_metrics(
    db: Database, slug: str, *, only_if_missing: bool = False, afresh: bool = True
) -> Snapshot:
    """Write today's snapshot, replacing one from earlier today unless `only_if_missing`.

    Unless `afresh`, it builds on the kept tallies.
    """
    dataset = _twice(db, "read", "od_custom_datasets", resolve_dataset, slug)
    definition = dataset.definition
    if only_if_missing and (
        kept := _twice(db, "read", "od_snapshots", todays_snapshot, definition)
    ):
        return Snapshot(**dict(kept), dataset=definition.slug, written=False)
    tables = "od_custom_rows, od_business_lists, od_businesses and od_snapshots"
    metrics, tallies = _twice(db, "read", tables, _measure_by_tallies, dataset, afresh)
    for reference, coverage in zip(definition.coverage, metrics.coverage, strict=True):
        if reference.kind == "person" or "company" not in definition.kinds:
            coverage.missing = None  # A snapshot is kept for good, and a person can be erased.
    _twice(db, "write", "od_snapshots", _store, definition.slug, metrics)
    _twice(db, "write", "od_tallies", keep_tallies, tallies)
    return Snapshot(**dict(metrics), dataset=definition.slug, written=True)


def _measure_by_tallies(
    conn: Connection, dataset: Dataset, afresh: bool
) -> tuple[Metrics, Tallies]:
    tallies = update_tallies(conn, dataset.definition, afresh=afresh)
    return measure(conn, dataset, tallies.total()), tallies


def append_record(path: Path, snapshot: Snapshot) -> None:
    """Add the snapshot to a file as one line of JSON."""
    line = snapshot.model_dump_json(exclude={"written"}, ensure_ascii=True)
    try:
        with path.open("ab+") as file:
            file.seek(max(file.tell() - 1, 0))
            # An editor may have left the last line without its end.
            start = "" if file.read() in (b"", b"\n") else "\n"
            file.write(f"{start}{line}\n".encode())
    except OSError as error:
        raise InputError(
            f"Cannot append to {path}: {error.strerror or error}. Name a file you can write."
        ) from error


def _twice(db: Database, operation: str, table: str, action: Callable[..., T], *args: object) -> T:
    def attempt() -> T:
        with db.snapshot() if operation == "read" else db.transaction() as conn:
            return action(conn, *args)

    try:
        return attempt()
    except (psycopg.Error, ServiceError) as error:
        _log.info("Trying again to %s %s after: %s", operation, table, error)
    time.sleep(_RETRY_PAUSE_SECONDS)
    failure = f"The metrics snapshot failed twice to {operation} {table}."
    try:
        return attempt()
    except ServiceError as error:
        raise ServiceError(f"{failure} {error}") from error
    except psycopg.Error as error:
        raise ServiceError(
            f"{failure} The database said: {first_line(error)}. Put that right and try again."
        ) from error


def _store(conn: Connection, slug: str, metrics: Metrics) -> None:
    conn.execute(
        """INSERT INTO od_snapshots (dataset, day, metrics) VALUES (%s, %s, %s)
           ON CONFLICT (dataset, day) DO UPDATE SET metrics = excluded.metrics, taken_at = now()""",
        (slug, metrics.day, Jsonb(metrics.model_dump(mode="json", exclude={"day"}))),
    )
