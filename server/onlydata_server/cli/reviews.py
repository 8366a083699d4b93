"""`onlydata review …`"""

import shlex
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from onlydata_server.cli.options import Cursor, Dataset, Limit
from onlydata_server.cli.output import Heading, Json, Summary, Table, report
from onlydata_server.cli.session import perform
from onlydata_server.cli.wording import brief, page_end, plain, undo_hint

if TYPE_CHECKING:
    from onlydata.graph.pages import Page
    from onlydata.workflows.reviews import DecisionResult, Review

app = typer.Typer()
group = typer.Typer(help="List and answer the open questions.")
app.add_typer(group, name="review")


@group.command("list")
def list_open(
    kind: Annotated[str | None, typer.Option(help="Such as duplicate or sector.")] = None,
    dataset: Dataset = None,
    limit: Limit = None,
    cursor: Cursor = None,
    as_json: Json = False,
) -> None:
    """List the open questions, with what each answer will do."""
    from onlydata_server.operations.reviews import list_reviews

    page = perform(list_reviews, kind=kind, dataset=dataset, limit=limit, cursor=cursor)
    report(page, as_json, _questions)


@group.command()
def decide(
    ids: Annotated[list[str], typer.Argument(metavar="REVIEW...", help="Such as rev_9.")],
    decision: Annotated[
        Literal["accept", "reject"],
        typer.Argument(metavar="accept|reject", help="The answer to each of them."),
    ],
    value: Annotated[
        str | None, typer.Option(help="The sector that is meant, 'product of' or 'location of'.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Answer questions. The answers are remembered."""
    from onlydata_server.operations.reviews import decide_reviews

    decisions = [{"id": review, "decision": decision, "value": value} for review in ids]
    report(perform(decide_reviews, decisions=decisions), as_json, _decided)


def _questions(page: "Page[Review]") -> Summary:
    for review in page.items:
        yield Heading(f"{review.id}  {review.question}")
        evidence = dict(review.evidence)
        if sides := evidence.pop("fields", None):
            rows = [[name, *(brief(v, 50) for v in values)] for name, values in sides.items()]
            yield Table(rows, ["", *review.entities])
        yield f"  {plain({name: value for name, value in evidence.items() if value})}"
        yield Table(
            [
                [
                    f"> {option.decision}"
                    + (f" --value {shlex.quote(option.value)}" if option.value else ""),
                    option.effect,
                ]
                for option in review.options
            ]
        )
    if page.items:
        yield Heading("To answer: onlydata review decide REVIEW accept|reject [--value VALUE]")
    yield from page_end(page, "open question")


def _decided(result: "DecisionResult") -> Summary:
    yield Table([[decided.id, decided.effect] for decided in result.decided])
    yield undo_hint(result.run)
