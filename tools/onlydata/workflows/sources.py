"""The morning's first step: importing each of a dataset's sources."""

from collections.abc import Iterator
from pathlib import Path

from onlydata.datasets.definition import Source
from onlydata.datasets.files import locate_file
from onlydata.ingest.importing import ImportOptions, import_file
from onlydata.ingest.results import Counts
from onlydata.workflows.step_results import (
    Morning,
    SourceResult,
    Status,
    StepResult,
    add_counts,
    counted,
    failed,
    gravest_failure,
)


def import_sources(morning: Morning) -> StepResult:
    sources = morning.dataset.definition.sources
    results = [_import(morning, source.file, source.map or {}) for source in sources if source.file]
    results += [_import(morning, path, {}) for path in morning.files]
    results += _unserved(sources)
    imported = [result.counts for result in results if result.counts]
    failure = gravest_failure(results)
    status: Status = "failed" if failure else "ok" if imported else "skipped"
    details = [remark for result in results for remark in _remarks(result)]
    if imported:
        details.insert(0, f"{counted(len(imported), 'file')}, {_told(add_counts(imported))}")
    return StepResult(
        name="sources",
        status=status,
        failure=failure,
        detail=" ".join(details) or "The dataset has no sources. Give a file with --from.",
        sources=results,
    )


def _import(morning: Morning, file: str | Path, columns: dict[str, str]) -> SourceResult:
    """Import a file that the definition names or, given a path, one added to this morning."""
    dataset = morning.dataset
    name = Path(file).name
    try:
        result = import_file(
            morning.db,
            morning.actor,
            file if isinstance(file, Path) else locate_file(file, dataset.folder),
            ImportOptions(dataset=dataset.slug, map=columns),
            run_id=morning.run_id,
            progress=morning.progress,
        )
    except Exception as error:  # noqa: BLE001 - reported, and the other sources still run
        return SourceResult(source=name, **dict(failed(error)))
    counts = add_counts([result])
    return SourceResult(
        source=name,
        status="ok",
        detail=_told(counts),
        counts=counts,
        problems=result.problems + result.warnings or None,
        left_source=result.left_source,
    )


def _unserved(sources: list[Source]) -> list[SourceResult]:
    reasons = {
        # The query may hold a key.
        source.url.partition("?")[0]: "lists are not fetched from the web. Download it and "
        "give it with --from."
        for source in sources
        if source.url
    }
    if searches := sum(1 for source in sources if source.search):
        reasons[counted(searches, "search", "searches")] = (
            "searching is done by a connected agent that follows the discover skill."
        )
    return [
        SourceResult(source=source, status="skipped", detail=reason)
        for source, reason in reasons.items()
    ]


def _remarks(result: SourceResult) -> Iterator[str]:
    if result.status != "ok":
        yield f"{result.status.capitalize()} {result.source}: {result.detail}"
    if result.problems:
        first = result.problems[0]
        yield f"First problem in {result.source}, row {first.row}: {first.reason.rstrip('.')}."
    if result.left_source:
        yield (
            f"{result.source} has lost {counted(result.left_source, 'row')}, which only "
            "`onlydata import --sync` retires."
        )


def _told(counts: Counts) -> str:
    return (
        f"{counted(counts.rows, 'row')}: {counts.created:,} created, {counts.matched:,} matched, "
        f"{counts.review:,} for review, {counts.rejected:,} rejected."
    )
