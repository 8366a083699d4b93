"""`onlydata run`"""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from onlydata_server.cli.options import Append, Slug
from onlydata_server.cli.output import Heading, Json, Status, Summary, Table, report, status_of
from onlydata_server.cli.session import local_context
from onlydata_server.cli.wording import brief, counted, open_questions, sector_counts

if TYPE_CHECKING:
    from onlydata.workflows.morning import MorningResult

app = typer.Typer()

_NAMES_SHOWN = 6


@app.command()
def run(
    dataset: Slug,
    files: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="FILE", help="One more source for this run. Repeatable."),
    ] = None,
    append: Append = None,
    as_json: Json = False,
) -> Status:
    """Do a dataset's morning run. The steps are sources, dedup, hygiene, audit and metrics."""
    from onlydata.datasets.metrics import append_record
    from onlydata.workflows.morning import run_morning

    with local_context() as context:
        result = run_morning(
            context.db, context.actor, dataset, files=files or [], progress=context.progress
        )
    if append and result.snapshot:
        append_record(append, result.snapshot)
    report(result, as_json, _morning)
    return status_of(result)


def _morning(result: "MorningResult") -> Summary:
    news = f"{result.added:,} new" if result.added else "nothing new"
    yield Heading(f"{result.title}: {counted(result.members, 'member')}, {news} ({result.run})")
    if names := [brief(name, 30) for name in result.new_members[:_NAMES_SHOWN]]:
        more = result.added - len(names)
        yield f"  New: {', '.join(names)}" + (f" and {more:,} more" if more else "")
    yield Heading("Steps")
    yield Table(list(_steps(result)))
    yield from sector_counts({item.sector: item.count for item in result.sectors})
    yield from open_questions(result.open_reviews)
    yield Heading("Try next")
    yield Table(list(_suggestions(result)))


def _steps(result: "MorningResult") -> Iterator[list[str]]:
    for step in result.steps:
        if not step.sources:
            yield [step.status, step.name, step.detail]
        for source in step.sources or []:
            yield [source.status, "source", f"{source.source}: {source.detail}"]


def _suggestions(result: "MorningResult") -> Iterator[list[str]]:
    dataset = result.dataset
    if any(step.failure == "check" for step in result.steps):
        yield ["onlydata audit", "see what failed"]
    if result.members:
        yield [f"onlydata search --dataset {dataset}", "browse the list"]
        yield [f"onlydata export --dataset {dataset} --output list.xlsx", "open it in a sheet"]
    yield [f"onlydata run {dataset} --from FILE", "add a list of your own"]
    if result.added:
        yield [f"onlydata undo {result.run}", "take this run back"]
