"""The `onlydata dataset` commands that work on a definition's file: new, check and skill."""

import json
from contextlib import closing
from pathlib import Path
from shlex import quote
from typing import TYPE_CHECKING, Annotated

import typer

from onlydata.errors import InputError, ServiceError
from onlydata_server.cli.output import Json, print_json, print_summary, report
from onlydata_server.cli.session import local_context

if TYPE_CHECKING:
    from onlydata.datasets.definition import Definition

commands = typer.Typer()

SlugOrFile = Annotated[
    str, typer.Argument(metavar="DATASET", help="A definition's file, or a saved dataset's slug.")
]


@commands.command()
def new(
    idea: Annotated[list[str], typer.Argument(metavar="IDEA", help="What the list is to hold.")],
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: SLUG.json in this folder.")
    ] = None,
    bare: Annotated[bool, typer.Option("--skeleton", help="Ask no LLM.")] = False,
    as_json: Json = False,
) -> None:
    """Write a definition to edit and save: drafted by the LLM if there is one, else a skeleton."""
    from onlydata.ingest.writers import output_file
    from onlydata.outside.llm import choose_llm
    from onlydata.store.settings import Settings
    from onlydata.workflows.drafting import draft_definition, skeleton

    document = skeleton(" ".join(idea))
    path = (output or Path(f"{document['slug']}.json")).expanduser()
    if path.exists():
        raise InputError(f"{path} exists. Name another file with --output.")
    llm = None if bare else choose_llm(Settings())
    with output_file(path, overwrite=False) as stream:
        if llm:
            try:
                with closing(llm):
                    document = draft_definition(llm, " ".join(idea))
            except ServiceError as error:
                raise ServiceError(f"{error} With --skeleton no LLM is asked.") from error
        stream.write(f"{json.dumps(document, ensure_ascii=False, indent=2)}\n".encode())
    drafter = llm.name if llm else None
    if as_json:
        facts = {"dataset": document["slug"], "path": str(path), "drafted_by": drafter}
        print_json(facts | {"definition": document})
        return
    what = f"a draft by {drafter}. Read it" if drafter else "a skeleton. Fill in its criteria"
    print_summary([f"Wrote {path}, {what}, then run:", f"onlydata dataset save {quote(str(path))}"])


@commands.command()
def check(dataset: SlugOrFile, as_json: Json = False) -> None:
    """Validate a definition and the files that it names. Nothing is saved."""
    from onlydata.workflows.definition_check import check_definition

    definition, folder = _find(dataset)
    with local_context() as context, context.db.snapshot() as conn:
        result = check_definition(conn, definition, folder)
    report(result, as_json, lambda done: [f"{done.dataset} is valid.", *done.warnings])


@commands.command()
def skill(
    dataset: SlugOrFile,
    into: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Write FOLDER/NAME/SKILL.md instead of printing it."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Generate a dataset's own discovery skill from its definition."""
    from onlydata_server.dataset_skills import skill_name, write_skill

    definition, _ = _find(dataset)
    name, text = skill_name(definition), write_skill(definition)
    path = into and into.expanduser() / name / "SKILL.md"
    if path:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Check --into.") from error
    if as_json:
        print_json({"name": name, "path": path and str(path), "skill": text})
    elif path:
        print_summary([f"Wrote {path}."])
    else:
        typer.echo(text.encode(), nl=False)


def _find(dataset: str) -> tuple["Definition", Path | None]:
    """Return the definition, and the folder at which its file names start."""
    from onlydata.datasets.definition import load_definition
    from onlydata.datasets.registry import resolve_dataset

    path = Path(dataset)
    if path.suffix.lower() == ".json" or path.is_file():
        return load_definition(path), path.resolve().parent
    with local_context() as context, context.db.snapshot() as conn:
        found = resolve_dataset(conn, dataset)
    return found.definition, found.folder
