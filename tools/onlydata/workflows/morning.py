"""The morning run: all at once from the command line, or step by step with an agent."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Literal

from psycopg.types.json import Jsonb
from pydantic import Field

from onlydata.datasets.members import SectorCount, count_members, count_sectors, newest_members
from onlydata.datasets.metrics import Snapshot
from onlydata.datasets.registry import get_definition, resolve_dataset
from onlydata.errors import InputError, NotFoundError
from onlydata.graph.ids import public_id, require_id
from onlydata.graph.reviews import count_open_reviews
from onlydata.graph.runs import Actor, begin_run, end_run, hold_lease, long_run, renew_lease
from onlydata.ingest.results import Counts
from onlydata.store.database import Connection, Database
from onlydata.workflows.brief import Brief, write_brief
from onlydata.workflows.step_results import (
    EXIT_STATUSES,
    Morning,
    StepResult,
    add_counts,
    failed,
    gravest_failure,
)
from onlydata.workflows.steps import STEPS, StepName

MAX_NOTES_LENGTH = 10_000
# An agent sends no heartbeat while it searches between two calls.
_AGENT_LEASE_SECONDS = 3600
_NEW_SHOWN = 20
_SECTORS_SHOWN = 50


class MorningResult(Counts):
    run: str
    dataset: str
    title: str
    status: Literal["done", "failed"]
    exit_status: int = Field(description="0 done, 1 check failed, 2 bad input, 3 service failed.")
    steps: list[StepResult]
    members: int
    added: int = Field(description="New members, including entities that the graph already had.")
    new_members: list[str] = Field(description=f"The names of up to {_NEW_SHOWN} of them.")
    sectors: list[SectorCount] = Field(description=f"The largest {_SECTORS_SHOWN} at most.")
    open_reviews: dict[str, int] = Field(description="By kind.")

    @property
    def snapshot(self) -> Snapshot | None:
        """The day's metrics, unless that step failed."""
        return next((step.snapshot for step in self.steps if step.snapshot), None)


def run_morning(
    db: Database,
    actor: Actor,
    dataset: str,
    *,
    files: Sequence[Path] = (),
    progress: Callable[[int, int], None] | None = None,
) -> MorningResult:
    """Run every step. `files` are sources for this morning alone."""
    with db.snapshot() as conn:
        found = resolve_dataset(conn, dataset)
    with long_run(db, "morning", actor, dataset=found.slug) as run:
        morning = Morning(db, actor, run.id, found, files, progress)
        for name in STEPS:
            _perform(morning, name)
    return _close(morning, None)


def start_run(db: Database, actor: Actor, dataset: str) -> Brief:
    with db.transaction() as conn:
        found = resolve_dataset(conn, dataset)
        run_id = begin_run(
            conn, "morning", actor, dataset=found.slug, lease_seconds=_AGENT_LEASE_SECONDS
        )
        return write_brief(conn, run_id, found.definition)


def run_step(db: Database, actor: Actor, run: str, step: StepName) -> StepResult:
    """Run one step of an open morning. Running it again replaces its earlier result."""
    if step not in STEPS:
        raise InputError(f"There is no step {step!r}. Use one of: {', '.join(STEPS)}.")
    morning = _resume(db, actor, run)
    with hold_lease(db, morning.run_id):
        return _perform(morning, step)


def finish_run(db: Database, actor: Actor, run: str, notes: str | None = None) -> MorningResult:
    """Run the steps that were left out, and close the morning."""
    if notes and (len(notes) > MAX_NOTES_LENGTH or "\0" in notes):
        raise InputError(f"Give notes of at most {MAX_NOTES_LENGTH:,} characters, with no NUL.")
    morning = _resume(db, actor, run)
    with db.snapshot() as conn:
        done, _ = _recall(conn, morning.run_id)
    with hold_lease(db, morning.run_id):
        for name in STEPS:
            if name not in done:
                _perform(morning, name)
    return _close(morning, notes)


def _resume(db: Database, actor: Actor, run: str) -> Morning:
    run_id = require_id("run", run)
    with db.transaction() as conn:
        row = conn.execute(
            """SELECT kind, dataset, CASE WHEN undone_by IS NULL THEN status ELSE 'undone' END
               FROM od_runs WHERE id = %s""",
            (run_id,),
        ).fetchone()
        next_step = "Call start_run and use the run that it returns."
        if row is None:
            raise NotFoundError(f"There is no {run}. {next_step}")
        kind, slug, status = row
        if (kind, status) != ("morning", "running"):
            raise InputError(f"{run} is not an open morning ({kind}, {status}). {next_step}")
        renew_lease(conn, run_id, _AGENT_LEASE_SECONDS)
        return Morning(db, actor, run_id, get_definition(conn, slug))


def _perform(morning: Morning, name: StepName) -> StepResult:
    try:
        result = STEPS[name](morning)
    except Exception as error:  # noqa: BLE001 - reported, and the other steps still run
        result = StepResult(name=name, **dict(failed(error)))
    with morning.db.transaction() as conn:
        _remember(conn, morning.run_id, result)
    return result


def _remember(conn: Connection, run_id: int, result: StepResult) -> None:
    """Keep the step in the run's summary, and add its rows to those that were counted before."""
    conn.execute("SELECT FROM od_runs WHERE id = %s FOR NO KEY UPDATE", (run_id,))
    steps, counts = _recall(conn, run_id)
    steps[result.name] = result
    imported = (source.counts for source in result.sources or [] if source.counts)
    summary = {
        "counts": add_counts([counts, *imported]).model_dump(),
        "steps": {name: step.model_dump(mode="json") for name, step in steps.items()},
    }
    conn.execute(
        "UPDATE od_runs SET summary = summary || %s WHERE id = %s", (Jsonb(summary), run_id)
    )


def _recall(conn: Connection, run_id: int) -> tuple[dict[str, StepResult], Counts]:
    [(summary,)] = conn.execute("SELECT summary FROM od_runs WHERE id = %s", (run_id,))
    steps = {name: StepResult(**step) for name, step in summary.get("steps", {}).items()}
    return steps, Counts(**summary.get("counts", {}))


def _close(morning: Morning, notes: str | None) -> MorningResult:
    run_id, definition = morning.run_id, morning.dataset.definition
    with morning.db.transaction() as conn:
        steps, counts = _recall(conn, run_id)
        failure = gravest_failure(steps.values())
        status: Literal["done", "failed"] = "failed" if failure else "done"
        end_run(conn, run_id, status, counts.model_dump())
        conn.execute("UPDATE od_runs SET note = %s WHERE id = %s", (notes, run_id))
        names, added = newest_members(conn, definition.slug, _NEW_SHOWN, run_id=run_id)
        return MorningResult(
            **dict(counts),
            run=public_id("run", run_id),
            dataset=definition.slug,
            title=definition.title,
            status=status,
            exit_status=EXIT_STATUSES[failure] if failure else 0,
            steps=[steps[name] for name in STEPS],
            members=count_members(conn, [definition.slug])[definition.slug],
            added=added,
            new_members=names,
            sectors=count_sectors(conn, definition)[:_SECTORS_SHOWN],
            open_reviews=count_open_reviews(conn, definition.slug),
        )
