"""A dataset's metrics, and the one snapshot of them that is kept for each day."""

import logging
import time
from collections.abc import Callable, Mapping
from datetime import date, datetime
from pathlib import Path
from typing import TypeVar

import psycopg
from psycopg.types.json import Jsonb
from pydantic import BaseModel, Field

from onlydata.datasets.coverage import Coverage, FieldCoverage, field_coverage, measure_coverage
from onlydata.datasets.definition import Definition
from onlydata.datasets.members import Tally, count_added_in_24_hours, rank_sectors, tally_members
from onlydata.datasets.people import PeopleMetrics, measure_people
from onlydata.datasets.registry import Dataset, resolve_dataset
from onlydata.datasets.tallies import Tallies, keep_tallies, update_tallies
from onlydata.errors import InputError, ServiceError
from onlydata.graph.pages import Omittable
from onlydata.store.connections import first_line
from onlydata.store.database import Connection, Database

T = TypeVar("T")

_log = logging.getLogger(__name__)

_JUMP_SHARE = 0.25
_DROP_SHARE = 0.10
_SMALLEST_ABNORMAL_DROP = 3
_RETRY_PAUSE_SECONDS = 0.2


class Deltas(BaseModel):
    since: date = Field(description="The day of the previous snapshot, normally yesterday.")
    total: int
    sectors: dict[str, int] = Field(description="Only the sectors whose count changed.")
    companies: Omittable[int] = None
    people: Omittable[int] = None
    people_counts: Omittable[dict[str, dict[str, int]]] = None


class Metrics(BaseModel):
    day: date
    total: int
    added_24h: int
    sectors: dict[str, int]
    fill_rates: dict[str, float] = Field(
        description="The share that have a value, of those who can."
    )
    companies: Omittable[int] = Field(None, description="With `people`, if the dataset has those.")
    people: Omittable[PeopleMetrics] = None
    coverage: list[Coverage] = Field([], description="Against each reference list or total.")
    field_coverage: list[FieldCoverage] = Field([], description="Against each coverage_target.")
    deltas: Deltas | None = Field(description="Null until an earlier day has a snapshot.")
    flag: str | None = Field(description="Set on an abnormal jump or drop.")


class Snapshot(Metrics):
    dataset: str
    written: bool = Field(description="False when the day's snapshot was there and was kept.")


def measure(conn: Connection, dataset: Dataset, tally: Tally | None = None) -> Metrics:
    """The metrics as they stand, compared with the last snapshot before today."""
    definition = dataset.definition
    day = _today(definition)
    total, by_sector, filled = tally or tally_members(conn, definition)
    sectors = {item.sector: item.count for item in rank_sectors(definition, by_sector)}
    people = measure_people(conn, definition) if "person" in definition.kinds else None
    companies = total - (people.total if people else 0)
    halves = {"company": (companies, {n: count / (companies or 1) for n, count in filled.items()})}
    if people:
        halves["person"] = (people.total, people.fill_rates)
    fields = {
        name: _share(name, [halves[kind] for kind in definition.kinds if rule.kind in (None, kind)])
        for name, rule in definition.fields.items()
    }
    shared = halves["company" if "company" in definition.kinds else "person"][1]
    own = {*definition.own_fields("company"), *definition.own_fields("person")}
    earlier = _latest_before(conn, definition.slug, day)
    metrics = Metrics(
        day=day,
        total=total,
        added_24h=count_added_in_24_hours(conn, definition.slug),
        sectors=sectors,
        fill_rates={name: round(share, 4) for name, share in shared.items()}
        | {name: share for name, share in fields.items() if name in own},
        companies=companies if people else None,
        people=people,
        coverage=measure_coverage(conn, dataset),
        field_coverage=field_coverage(definition, fields),
        deltas=None,
        flag=_flag(earlier, total, day, definition.budget.additions) if earlier else None,
    )
    metrics.deltas = _deltas(earlier, metrics) if earlier else None
    return metrics


def _share(field: str, halves: list[tuple[int, dict[str, float]]]) -> float:
    """A field's fill over the kinds that have it, each given as its size and its fill rates."""
    filled = sum(size * rates[field] for size, rates in halves)
    return round(filled / (sum(size for size, _ in halves) or 1), 4)


def snapshot_metrics(
    db: Database, slug: str, *, only_if_missing: bool = False, afresh: bool = True
) -> Snapshot:
    """Write today's snapshot, replacing one from earlier today unless `only_if_missing`.

    Unless `afresh`, it builds on the kept tallies.
    """
    dataset = _twice(db, "read", "od_custom_datasets", resolve_dataset, slug)
    definition = dataset.definition
    if only_if_missing and (kept := _twice(db, "read", "od_snapshots", _todays, definition)):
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


def _today(definition: Definition) -> date:
    return datetime.now(definition.zone).date()


def _todays(conn: Connection, definition: Definition) -> Metrics | None:
    return _newest(conn, definition.slug, "=", _today(definition))


def _latest_before(conn: Connection, slug: str, day: date) -> Metrics | None:
    return _newest(conn, slug, "<", day)


def _newest(conn: Connection, slug: str, comparison: str, day: date) -> Metrics | None:
    row = conn.execute(
        f"""SELECT day, metrics FROM od_snapshots WHERE dataset = %s AND day {comparison} %s
            ORDER BY day DESC LIMIT 1""",
        (slug, day),
    ).fetchone()
    return Metrics(day=row[0], **row[1]) if row else None


def _store(conn: Connection, slug: str, metrics: Metrics) -> None:
    conn.execute(
        """INSERT INTO od_snapshots (dataset, day, metrics) VALUES (%s, %s, %s)
           ON CONFLICT (dataset, day) DO UPDATE SET metrics = excluded.metrics, taken_at = now()""",
        (slug, metrics.day, Jsonb(metrics.model_dump(mode="json", exclude={"day"}))),
    )


def _deltas(earlier: Metrics, now: Metrics) -> Deltas:
    deltas = Deltas(
        since=earlier.day,
        total=now.total - earlier.total,
        sectors=_changes(earlier.sectors, now.sectors),
    )
    if now.people:
        counted = earlier.people.counts if earlier.people else {}
        deltas.people = now.people.total - (earlier.people.total if earlier.people else 0)
        deltas.companies = deltas.total - deltas.people
        deltas.people_counts = {
            field: changes
            for field, counts in now.people.counts.items()
            if (changes := _changes(counted.get(field, {}), counts))
        }
    return deltas


def _changes(before: Mapping[str, int], after: Mapping[str, int]) -> dict[str, int]:
    changes = {key: after.get(key, 0) - before.get(key, 0) for key in {**after, **before}}
    return {key: change for key, change in changes.items() if change}


def _flag(earlier: Metrics, total: int, day: date, daily_budget: int) -> str | None:
    change = total - earlier.total
    budgeted = daily_budget * (day - earlier.day).days
    if change > max(budgeted, _JUMP_SHARE * earlier.total):
        movement = "jump"
    elif -change >= max(_SMALLEST_ABNORMAL_DROP, _DROP_SHARE * earlier.total):
        movement = "drop"
    else:
        return None
    return f"Abnormal {movement}: from {earlier.total:,} members on {earlier.day} to {total:,}."
