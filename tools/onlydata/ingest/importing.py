"""Import a file, or add records that a person or an agent gives directly."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Literal, cast

from psycopg.types.json import Jsonb
from pydantic import BaseModel, ConfigDict, Field

from onlydata.datasets.brands import sync_brands
from onlydata.datasets.definition import Definition
from onlydata.datasets.registry import resolve_dataset
from onlydata.errors import InputError, NotFoundError
from onlydata.graph.entities import check_kind, short_entities
from onlydata.graph.ids import Kind, public_id
from onlydata.graph.records import Rank
from onlydata.graph.runs import Actor, Run, long_run, name_dataset
from onlydata.ingest.columns import PERSON_HEADINGS, is_connections, is_export, map_columns
from onlydata.ingest.departures import check_can_sync, departed_rows, retire_rows
from onlydata.ingest.evidence import Evidence as Evidence
from onlydata.ingest.exported_rows import ExportReader
from onlydata.ingest.intake import Intake, Progress
from onlydata.ingest.kinds import dataset_for, kind_of_rows, taking
from onlydata.ingest.people.exported_rows import PersonExportReader
from onlydata.ingest.people.intake import take_people
from onlydata.ingest.people.matcher import PersonMatcher
from onlydata.ingest.people.rows import PersonReader
from onlydata.ingest.people.staging import LINKEDIN_SOURCE, stage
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
_READERS = {"company": RowReader, "person": PersonReader}
_EXPORT_READERS = {"company": ExportReader, "person": PersonExportReader}


class ImportOptions(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset: str | None = Field(None, description="Created if it is unknown.")
    kind: Kind | None = Field(
        None, description="Default: company, unless the file shows otherwise."
    )
    match: Literal["strict", "scored"] | None = None
    map: dict[str, str] = Field({}, description="Column to field, where the guess is wrong.")
    source: str | None = Field(None, max_length=200, description="Default: the file's name.")
    bulk: bool = Field(False, description="Reference data: enrich it after all else.")
    sync: bool = Field(False, description="Retire the rows that have left the source.")
    dry_run: bool = False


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
    source = options.source or path.name
    storable_json([source, options.dataset])
    known = _known_definition(db, options.dataset)
    table = read_table(path, known_columns=_headings(options, known))
    kind = kind_of_rows(table, options.kind, known)
    if staged := is_connections(table.columns):
        _check_can_stage(actor, options)
        source = LINKEDIN_SOURCE
    exported = is_export(table.columns) and not options.map
    own_fields = known.own_fields(kind) if known else {}
    mapping = (
        {column: column for column in table.columns}
        if exported
        else map_columns(table.columns, overrides=options.map, dataset_fields=own_fields, kind=kind)
    )
    with _session(db, actor, "import", options.dataset, kind, run_id, options.dry_run) as session:
        target, run, definition = session
        rank = Rank.LINKEDIN if staged else Rank.IMPORT
        reader = _READERS[kind](source, rank, definition, bulk=options.bulk)
        if exported:
            with target.transaction() as conn:
                rows = _EXPORT_READERS[kind](conn, run.id, reader).read(table.rows)
        else:
            rows = _mapped_rows(table, mapping, reader)
        if options.sync:
            check_can_sync(table.rows, rows)
        table.rows.clear()
        departed = []
        if staged:
            with target.transaction() as conn:
                stage(conn, run.id, rows)
        else:
            match = options.match or _usual_match(definition)
            seen = _take(target, run.id, reader, rows, match, run_id is not None, progress=progress)
            departed = departed_rows(target, reader, rows, seen)
        if options.sync:
            retire_rows(target, run.id, departed)
        counts = count_outcomes(rows)
        run.summary = {"source": source, **counts.model_dump()}
    if options.dry_run:
        _forget_trial_ids(rows)
    unmapped = [column for column in table.columns if column not in mapping]
    result = ImportResult(
        **counts.model_dump(),
        run=None if options.dry_run else public_id("run", run.id),
        dry_run=options.dry_run,
        dataset=reader.dataset,
        source=source,
        mapping=mapping,
        kind=kind,
        unmapped=unmapped if kind == "company" else [],
        dropped=unmapped if kind == "person" else [],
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
    of_kind = cast(Kind, kind)
    is_finding = checked or run_id is not None or actor.role == "discovery"
    if is_finding and dataset:
        with db.transaction() as conn:
            # Only a curator creates a dataset, or gives it another kind.
            taking(resolve_dataset(conn, dataset).definition, of_kind)
    with _session(db, actor, "add", dataset, of_kind, run_id, dry_run) as (target, run, definition):
        rank = Rank.FINDING if is_finding else Rank.IMPORT
        rows = _add(target, run.id, records, definition, kind, rank, checked, unattended=is_finding)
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
    rows = _add(db, run_id, records, definition, kind, Rank.FINDING, True, unattended=False)
    return _add_result(db, run_id, rows)


def _add(
    db: Database,
    run_id: int,
    records: Sequence[Mapping[str, Any]],
    definition: Definition | None,
    kind: str,
    rank: Rank,
    checked: bool,
    *,
    unattended: bool,
) -> list[Row]:
    reader = _READERS[kind]("agent" if rank == Rank.FINDING else "chat", rank, definition)
    rows = [reader.read_given(n, each, checked=checked) for n, each in enumerate(records, 1)]
    _take(db, run_id, reader, rows, _usual_match(definition), unattended, additive=True)
    return rows


def _take(
    db: Database,
    run_id: int,
    reader: RowReader,
    rows: Sequence[Row],
    match: str,
    unattended: bool,
    *,
    additive: bool = False,
    progress: Progress | None = None,
) -> set[int]:
    """Store the rows. Returns their birth entities."""
    is_people = reader.kind == "person"
    matcher = PersonMatcher() if is_people else choose_matcher(match)
    intake = Intake(run_id, reader.source, matcher, unattended, additive)
    if is_people:
        take_people(db, intake, rows, progress)
    else:
        intake.take(db, rows, progress)
    return intake.seen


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
    db: Database,
    actor: Actor,
    work: str,
    dataset: str | None,
    kind: Kind,
    run_id: int | None,
    dry_run: bool,
) -> Iterator[tuple[Database, Run, Definition | None]]:
    """Yield where to write, the run that it belongs to, and the dataset's definition."""
    if dry_run:
        with (
            db.rehearsal() as trial,
            _session(trial, actor, work, dataset, kind, run_id, False) as same,
        ):
            yield same
    elif run_id is None:
        with long_run(db, work, actor) as run:
            yield db, run, _join_dataset(db, run.id, dataset, kind)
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
        yield db, Run(run_id), taking(definition, kind)


def _join_dataset(db: Database, run_id: int, name: str | None, kind: Kind) -> Definition | None:
    if name is None:
        return None
    with db.transaction() as conn:
        definition = dataset_for(conn, run_id, name, kind)
        name_dataset(conn, run_id, definition.slug)
        sync_brands(conn, run_id, definition)
    return definition


def _usual_match(definition: Definition | None) -> str:
    return definition.ingest.match if definition else "scored"


def _known_definition(db: Database, dataset: str | None) -> Definition | None:
    if dataset is not None:
        with db.transaction() as conn, suppress(NotFoundError):
            return resolve_dataset(conn, dataset).definition
    return None


def _headings(options: ImportOptions, definition: Definition | None) -> list[str]:
    """The column names that help to find the header, beside those of companies."""
    kinds = [options.kind] if options.kind else definition.kinds if definition else []
    own = [name for kind in kinds for name in definition.own_fields(kind)] if definition else []
    return [*options.map, *own, *(PERSON_HEADINGS if "person" in kinds else ())]


def _check_can_stage(actor: Actor, options: ImportOptions) -> None:
    if actor.role != "curator":
        raise InputError("Only a curator may import LinkedIn's Connections.csv.")
    if options.sync:
        raise InputError("Connections are staged for review, so none can be retired. Omit sync.")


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
