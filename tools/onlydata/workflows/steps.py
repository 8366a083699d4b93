"""The steps of a morning, in their order. A new step is one function and one entry."""

from collections.abc import Callable
from typing import Literal

from onlydata.datasets.metrics import snapshot_metrics
from onlydata.hygiene.audit import audit_and_fix
from onlydata.hygiene.suite import run_hygiene
from onlydata.matching.dedup import dedup
from onlydata.workflows.sources import import_sources
from onlydata.workflows.step_results import Morning, StepResult, counted

StepName = Literal["sources", "dedup", "hygiene", "audit", "metrics"]


def _dedup(morning: Morning) -> StepResult:
    result = dedup(morning.db, morning.actor, apply=True, run_id=morning.run_id)
    detail = f"{result.merged:,} merged, {result.review:,} for review."
    return StepResult(name="dedup", status="ok", detail=detail)


def _hygiene(morning: Morning) -> StepResult:
    result = run_hygiene(morning.db, morning.actor, run_id=morning.run_id)
    detail = f"{counted(result.repaired, 'repair')}." if result.repaired else "Nothing to repair."
    return StepResult(name="hygiene", status="ok", detail=detail)


def _audit(morning: Morning) -> StepResult:
    result = audit_and_fix(morning.db, morning.actor, run_id=morning.run_id)
    faults = [
        f"{axiom.id} {axiom.name}: {axiom.error or counted(axiom.violations or 0, 'violation')}"
        for axiom in result.axioms
        if axiom.error or axiom.violations
    ]
    faults += [f"drift in {slug}" for slug in sorted({drift.dataset for drift in result.drift})]
    detail = (
        f"{'; '.join(fault.rstrip('.') for fault in faults)}. See `onlydata audit`."
        if faults
        else f"All {len(result.axioms)} axioms hold, and no sector has drifted."
    )
    if fixed := result.drift_fixed + sum(axiom.fixed for axiom in result.axioms):
        detail = f"Fixed {counted(fixed, 'fault')}. {detail}"
    if result.ok:
        return StepResult(name="audit", status="ok", detail=detail)
    return StepResult(name="audit", status="failed", detail=detail, failure="check")


def _metrics(morning: Morning) -> StepResult:
    snapshot = snapshot_metrics(morning.db, morning.dataset.slug)
    detail = f"{counted(snapshot.total, 'member')} on {snapshot.day}"
    if snapshot.deltas:
        detail += f", {snapshot.deltas.total:+,} since {snapshot.deltas.since}"
    detail = f"{detail}. {snapshot.flag or ''}".strip()
    return StepResult(name="metrics", status="ok", detail=detail, snapshot=snapshot)


STEPS: dict[StepName, Callable[[Morning], StepResult]] = {
    "sources": import_sources,
    "dedup": _dedup,
    "hygiene": _hygiene,
    "audit": _audit,
    "metrics": _metrics,
}
