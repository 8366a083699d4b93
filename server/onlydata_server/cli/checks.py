"""Commands that look over the whole graph."""

from typing import TYPE_CHECKING, Annotated

import typer

from onlydata.plurals import counted
from onlydata_server.cli.output import Heading, Json, Status, Summary, Table, report, status_of
from onlydata_server.cli.session import local_context
from onlydata_server.cli.wording import brief, named, records_table, undo_hint

if TYPE_CHECKING:
    from onlydata.hygiene.audit import AuditResult, AxiomResult
    from onlydata.matching.dedup import DedupResult

app = typer.Typer()


@app.command()
def audit(
    fix: Annotated[bool, typer.Option("--fix", help="Apply the safe fixes, then audit.")] = False,
    as_json: Json = False,
) -> Status:
    """Check the axioms and the taxonomies. Exits with 1 on a hard violation or drift."""
    from onlydata.hygiene import audit as auditing

    with local_context() as context:
        db = context.db
        result = auditing.audit_and_fix(db, context.actor) if fix else auditing.audit(db)
    report(result, as_json, _audited)
    return status_of(result)


@app.command()
def dedup(
    apply: Annotated[
        bool, typer.Option("--apply", help="Merge the sure pairs and open reviews for the rest.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Find duplicates. Changes nothing without --apply."""
    from onlydata.matching import dedup as deduplicating

    with local_context() as context:
        result = deduplicating.dedup(context.db, context.actor, apply=apply)
    report(result, as_json, _duplicates)


def _audited(result: "AuditResult") -> Summary:
    yield records_table(
        {
            "axiom": axiom.id,
            "name": axiom.name,
            "severity": axiom.severity,
            "result": _verdict(axiom),
            "violations": axiom.violations,
            "fixed": axiom.fixed or None,
        }
        for axiom in result.axioms
    )
    for axiom in result.axioms:
        if axiom.error or axiom.violations:
            yield Heading(f"{axiom.id} {axiom.name}")
            yield Table([[line] for line in [axiom.error, *axiom.samples] if line])
    if result.drift:
        yield Heading("Drift: stored sectors that the taxonomy would not give")
        yield records_table(
            {
                "dataset": drift.dataset,
                "stored": drift.sector or "(none)",
                "expected": drift.expected or "(none)",
                "members": drift.members,
                "samples": brief(drift.samples),
            }
            for drift in result.drift
        )
    yield Heading("No hard violation and no drift." if result.ok else "The audit failed.")
    if result.drift_fixed:
        yield f"Corrected the sectors of {counted(result.drift_fixed, 'member')}."
    if result.run:
        yield f"The fixes are {result.run}."
    elif result.drift or any(axiom.violations and axiom.fixable for axiom in result.axioms):
        yield "To apply the safe fixes: onlydata audit --fix"


def _verdict(axiom: "AxiomResult") -> str:
    return "FAILED" if axiom.fails else "warning" if axiom.violations else "ok"


def _duplicates(result: "DedupResult") -> Summary:
    if not result.merged and not result.review:
        yield "No new duplicates."
        return
    yield records_table(
        {
            "verdict": pair.verdict,
            "keep": named(pair.winner),
            "other": named(pair.loser),
            "why": brief(pair.reasons),
        }
        for pair in result.pairs
    )
    merges, reviews = counted(result.merged, "pair"), counted(result.review, "review")
    if result.run:
        yield f"Merged {merges} and opened {reviews}. {undo_hint(result.run)}"
    else:
        yield f"Nothing has changed. --apply would merge {merges} and open {reviews}."
