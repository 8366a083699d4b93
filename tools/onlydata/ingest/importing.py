"""Import a file, or add records that a person or an agent gives directly."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal

from psycopg.types.json import Jsonb
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from onlydata.datasets.brands import sync_brands
from onlydata.datasets.definition import Definition
from onlydata.datasets.registry import ensure_dataset, resolve_dataset
from onlydata.errors import InputError, NotFoundError
from onlydata.graph.entities import check_kind, short_entities
from onlydata.graph.ids import Kind, public_id
from onlydata.graph.records import Rank
from onlydata.graph.runs import Actor, Run, long_run, name_dataset
from onlydata.ingest.columns import IMPORT_FIELDS, is_export, map_columns
from onlydata.ingest.departures import check_can_sync, departed_rows, retire_rows
from onlydata.ingest.exported_rows import ExportReader
from onlydata.ingest.intake import Intake, Progress
from onlydata.ingest.results import (
    AddResult,
    Counts,
    ImportResult,
    Problem,
    RecordResult,
    count_outcomes,
    explain,
    row_outcome,
)
from onlydata.ingest.rows import Row, RowReader
from onlydata.ingest.tables import Table, read_table
from onlydata.ingest.values import storable_json
from onlydata.matching.choice import choose_matcher
from onlydata.store.database import Connection, Database

_SHOWN = 10


class ImportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: str | None = Field(None, description="Created if it is unknown.")
    kind: Kind = "company"
    match: Literal["strict", "scored"] | None = None
    map: dict[str, str] = Field({}, description="Column to field, where the guess is wrong.")
    source: str | None = Field(None, max_length=200, description="Default: the file's name.")
    bulk: bool = Field(False, description="Reference data: enrich it after all else.")
    sync: bool = Field(False, description="Retire the rows that have left the source.")
    dry_run: bool = False


class Evidence(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(max_length=4000)
    quote: str = Field(max_length=4000)


class _CheckedEvidence(Evidence):
    model_config = ConfigDict(extra="allow")


_EVIDENCE: dict[bool, TypeAdapter[Any]] = {
    False: TypeAdapter(list[Evidence]),
    True: TypeAdapter(list[_CheckedEvidence]),
}


def import_file(
    db: Database,
    actor: Actor,
    path: Path,
    options: ImportOptions | None = None,
    *,
    run_id: int | None = None,
    progress: Progress | None = None,
) -> ImportResult:
    """Import a file as a run of its own or, with `run_id`, as a source of that morning."""
    options = options or ImportOptions()
    check_kind(options.kind)
    source = options.source or path.name
    storable_json([source, options.dataset])
    own_fields = _known_fields(db, options.dataset)
    table = read_table(path, known_columns=[*options.map, *own_fields])
    exported = is_export(table.columns) and not options.map
    mapping = (
        {column: column for column in table.columns}
        if exported
        else map_columns(table.columns, overrides=options.map, dataset_fields=own_fields)
    )
    with _session(db, actor, "import", options.dataset, run_id, options.dry_run) as session:
        target, run, definition = session
        reader = RowReader(source, Rank.IMPORT, definition, bulk=options.bulk)
        if exported:
            with target.transaction() as conn:
                rows = ExportReader(conn, run.id, reader).read(table.rows)
        else:
            rows = _mapped_rows(table, mapping, reader)
        if options.sync:
            check_can_sync(table.rows, rows)
        table.rows.clear()
        matcher = choose_matcher(options.match or _usual_match(definition))
        intake = Intake(run.id, source, matcher, unattended=run_id is not None)
        intake.take(target, rows, progress)
        departed = departed_rows(target, source, reader.dataset, rows, intake.seen)
        if options.sync:
            retire_rows(target, run.id, departed)
        counts = count_outcomes(rows)
        run.summary = {"source": source, **counts.model_dump()}
    if options.dry_run:
        _forget_trial_ids(rows)
    result = ImportResult(
        **counts.model_dump(),
        run=None if options.dry_run else public_id("run", run.id),
        dry_run=options.dry_run,
        dataset=reader.dataset,
        source=source,
        mapping=mapping,
        unmapped=[column for column in table.columns if column not in mapping],
        left_source=len(departed),
        left_samples=[label for label, _ in departed[:_SHOWN]],
        retired=len(departed) if options.sync else 0,
        notes=list(table.notes),
        problems=_first([row for row in rows if row.outcome == "rejected"]),
        warnings=_first([row for row in rows if row.warning and row.outcome != "rejected"]),
    )
    result.outcomes = [row_outcome(row) for row in rows]
    return result


def add_entities(
    db: Database,
    actor: Actor,
    records: Sequence[Mapping[str, Any]],
    *,
    dataset: str | None = None,
    kind: str = "company",
    run_id: int | None = None,
    dry_run: bool = False,
    checked: bool = False,
) -> AddResult:
    """Add records. They fill gaps in entities that are known, and replace nothing.

    `checked` says that their evidence has passed the gate.
    """
    check_kind(kind)
    is_finding = checked or run_id is not None or actor.role == "discovery"
    if is_finding and dataset:
        with db.transaction() as conn:
            resolve_dataset(conn, dataset)  # Only a curator creates datasets.
    with _session(db, actor, "add", dataset, run_id, dry_run) as (target, run, definition):
        rank = Rank.FINDING if is_finding else Rank.IMPORT
        rows = _add(target, run.id, records, definition, rank, checked, unattended=is_finding)
        if dry_run:
            _forget_trial_ids(rows)
        result = _add_result(target, None if dry_run else run.id, rows)
        run.summary = count_outcomes(rows).model_dump()
        if run_id is not None:
            add_to_run_counts(target, run_id, count_outcomes(rows))
    return result


def add_checked_records(
    conn: Connection,
    run_id: int,
    records: Sequence[Mapping[str, Any]],
    *,
    dataset: str | None,
    kind: str = "company",
) -> AddResult:
    """Add findings that a person has accepted, in the transaction of that decision."""
    check_kind(kind)
    db = Database.within(conn)
    definition = resolve_dataset(conn, dataset).definition if dataset else None
    rows = _add(db, run_id, records, definition, Rank.FINDING, True, unattended=False)
    return _add_result(db, run_id, rows)


def _add(
    db: Database,
    run_id: int,
    records: Sequence[Mapping[str, Any]],
    definition: Definition | None,
    rank: Rank,
    checked: bool,
    *,
    unattended: bool,
) -> list[Row]:
    reader = RowReader("agent" if rank == Rank.FINDING else "chat", rank, definition)
    rows = [_record_row(reader, number, each, checked) for number, each in enumerate(records, 1)]
    matcher = choose_matcher(_usual_match(definition))
    Intake(run_id, reader.source, matcher, unattended, additive=True).take(db, rows)
    return rows


def _add_result(db: Database, run_id: int | None, rows: Sequence[Row]) -> AddResult:
    with db.transaction() as conn:
        entities = short_entities(conn, {row.entity for row in rows if row.entity})
    return AddResult(
        **count_outcomes(rows).model_dump(),
        run=public_id("run", run_id) if run_id else None,
        dry_run=run_id is None,
        results=[
            RecordResult(
                outcome=row.outcome, entity=entities.get(row.entity or 0), reason=explain(row)
            )
            for row in rows
        ],
    )


@contextmanager
def _session(
    db: Database, actor: Actor, kind: str, dataset: str | None, run_id: int | None, dry_run: bool
) -> Iterator[tuple[Database, Run, Definition | None]]:
    """Yield where to write, the run that it belongs to, and the dataset's definition."""
    if dry_run:
        with db.rehearsal() as trial, _session(trial, actor, kind, dataset, run_id, False) as same:
            yield same
    elif run_id is None:
        with long_run(db, kind, actor) as run:
            yield db, run, _join_dataset(db, run.id, dataset)
    else:
        with db.transaction() as conn:
            row = conn.execute(
                """SELECT dataset FROM od_runs
                   WHERE id = %s AND kind = 'morning' AND status = 'running'""",
                [run_id],
            ).fetchone()
            if row is None:
                raise InputError(f"run_{run_id} is not an open morning. Call start_run first.")
            definition = resolve_dataset(conn, dataset or row[0] or "").definition
            sync_brands(conn, run_id, definition)
        if definition.slug != row[0]:
            raise InputError(f"run_{run_id} is a morning of {row[0]}, not of {definition.slug}.")
        yield db, Run(run_id), definition


def _join_dataset(db: Database, run_id: int, name: str | None) -> Definition | None:
    if name is None:
        return None
    with db.transaction() as conn:
        definition = ensure_dataset(conn, run_id, name).definition
        name_dataset(conn, run_id, definition.slug)
        sync_brands(conn, run_id, definition)
    return definition


def _usual_match(definition: Definition | None) -> str:
    return definition.ingest.match if definition else "scored"


def _known_fields(db: Database, dataset: str | None) -> list[str]:
    if dataset is not None:
        with db.transaction() as conn, suppress(NotFoundError):
            return list(resolve_dataset(conn, dataset).definition.own_fields())
    return []


def _mapped_rows(table: Table, mapping: Mapping[str, str], reader: RowReader) -> list[Row]:
    return [
        reader.read(
            row.number,
            {mapping[column]: cell for column, cell in row.cells.items() if column in mapping},
            extra={column: cell for column, cell in row.cells.items() if column not in mapping},
            problem=row.problem,
        )
        for row in table.rows
    ]


def _record_row(reader: RowReader, number: int, record: Mapping[str, Any], checked: bool) -> Row:
    known = [*IMPORT_FIELDS, *reader.own_fields]
    if unknown := [name for name in record if name not in known and name != "evidence"]:
        return Row(number).reject(f"{unknown[0][:60]!r} is no field. Use: {', '.join(known)}.")
    try:
        shape = _EVIDENCE[checked]
        evidence = shape.dump_python(
            shape.validate_python(record.get("evidence") or []), mode="json"
        )
        storable_json(evidence)
    except (ValueError, InputError):
        return Row(number).reject("evidence must be a list of {url, quote}, both plain text.")
    row = reader.read(number, {name: record[name] for name in known if name in record})
    for each in row.records:
        each.evidence = evidence or None
        refreshes = [name for name in each.dataset_fields or () if reader.own_fields[name].refresh]
        if checked and refreshes:
            each.extra = {**(each.extra or {}), "refreshes": refreshes}
    return row


def add_to_run_counts(db: Database, run_id: int, counts: Counts) -> None:
    with db.transaction() as conn:
        conn.execute(
            """UPDATE od_runs SET summary = jsonb_set(summary, '{counts}', (
                   SELECT jsonb_object_agg(
                       key, value::int + coalesce((summary -> 'counts' ->> key)::int, 0))
                   FROM jsonb_each_text(%s)))
               WHERE id = %s""",
            [Jsonb(counts.model_dump()), run_id],
        )


def _forget_trial_ids(rows: Sequence[Row]) -> None:
    """The entities that a dry run created do not exist."""
    created = {r.entity for r in rows if r.records and r.records[0].entity_id == r.entity}
    created -= {row.entity for row in rows if row.reason.startswith("known row")}
    for row in rows:
        if row.entity in created:
            row.entity = None


def _first(rows: Sequence[Row]) -> list[Problem]:
    return [Problem(row=row.number, reason=explain(row)) for row in rows[:_SHOWN]]
