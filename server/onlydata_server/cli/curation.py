"""Commands that fix the graph by hand, and take anything back."""

from typing import TYPE_CHECKING, Annotated

import typer

from onlydata.errors import InputError
from onlydata.graph.ids import id_number
from onlydata_server.cli.entities import entity_values
from onlydata_server.cli.options import Reason, Ref, split_pair
from onlydata_server.cli.output import Heading, Json, Summary, Table, report
from onlydata_server.cli.session import perform
from onlydata_server.cli.wording import brief, named, undo_hint

if TYPE_CHECKING:
    from onlydata.workflows.curation import EditResult, MergeResult, RemoveResult
    from onlydata.workflows.undo import UndoResult

app = typer.Typer()


@app.command()
def edit(
    ref: Ref,
    pairs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[FIELD=VALUE...]",
            help="An attribute, domain, parent, entity_type, sector or a dataset's own field.",
        ),
    ] = None,
    unset: Annotated[
        list[str] | None, typer.Option(metavar="FIELD", help="Leave it blank. Repeatable.")
    ] = None,
    dataset: Annotated[
        str | None, typer.Option(metavar="D", help="Whose sector or own fields are meant.")
    ] = None,
    link: Annotated[
        str | None,
        typer.Option(
            metavar="COMPANY",
            help="Edit the person's link to this company, with the fields relationship_type,"
            " status, is_primary, title, start_date, end_date, display_order or remove=true.",
        ),
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Correct a company or a person. No import, agent or model changes it back."""
    from onlydata_server.operations.curation import edit_entity

    values: dict[str, str] = {}
    for field, value in (split_pair(pair, "FIELD=VALUE") for pair in pairs or []):
        if values.setdefault(field, value) != value:
            raise InputError(f"{field} is given twice. Give it once; join sectors with ';'.")
    changes: dict[str, object] = {"set": values, "unset": unset}
    if link:
        given = {field: value or None for field, value in values.items()}
        changes = {"links": [given | dict.fromkeys(unset or ()) | {"company": link}]}
    result = perform(edit_entity, ref=ref, dataset=dataset, reason=reason, **changes)
    report(result, as_json, _edited)


@app.command()
def merge(
    winner: Annotated[str, typer.Argument(metavar="WINNER", help="The one that stays.")],
    loser: Annotated[str, typer.Argument(metavar="LOSER", help="The one that fills its blanks.")],
    as_json: Json = False,
) -> None:
    """Join two entities that are the same company or person."""
    from onlydata_server.operations.curation import merge_entities

    report(perform(merge_entities, winner=winner, loser=loser), as_json, _merged)


@app.command()
def remove(
    refs: Annotated[
        list[str], typer.Argument(metavar="REF...", help="Ids, slugs, domains or URLs.")
    ],
    dataset: Annotated[
        str | None, typer.Option(metavar="D", help="Take them off this list only.")
    ] = None,
    reason: Reason = None,
    as_json: Json = False,
) -> None:
    """Take entities off a list, or out of the graph. No source brings them back."""
    from onlydata_server.operations.curation import remove_entities

    result = perform(remove_entities, refs=refs, dataset=dataset, reason=reason)
    report(result, as_json, lambda result: _removed(result, dataset))


@app.command()
def undo(
    target: Annotated[str, typer.Argument(metavar="RUN|MERGE", help="Such as run_3 or mrg_7.")],
    as_json: Json = False,
) -> None:
    """Take back a run, or split a merge. Later work stays."""
    from onlydata_server.operations import curation

    argument = "run" if id_number("mrg", target) is None else "merge"
    report(perform(curation.undo, **{argument: target}), as_json, _undone)


def _edited(result: "EditResult") -> Summary:
    yield Heading(f"Edited {named(result.entity)}")
    yield Table(list(entity_values(result.entity).items()))
    if result.also_changed:
        yield f"Changed with it: {', '.join(map(named, result.also_changed))}"
    yield undo_hint(result.run)


def _merged(result: "MergeResult") -> Summary:
    yield Heading(f"Merged into {named(result.entity)}")
    yield Table(list(entity_values(result.entity).items()))
    yield f"To split them again: onlydata undo {result.merge}"


def _removed(result: "RemoveResult", dataset: str | None) -> Summary:
    names = brief([named(entity) for entity in result.removed], 400)
    yield f"Removed from {dataset or 'the graph'}: {names}"
    yield undo_hint(result.run)


def _undone(result: "UndoResult") -> Summary:
    changes = ", ".join(f"{count:,} {action}" for action, count in result.changes.items())
    yield f"Undid {result.undone}. Entities: {changes or 'none changed'}."
    yield Table([[named(entity)] for entity in result.entities])
    yield f"To do it again: onlydata undo {result.run}"
