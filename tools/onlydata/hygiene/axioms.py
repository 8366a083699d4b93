"""The axioms: what must hold in the graph, as `axioms/axioms.json` states it."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, StringConstraints, TypeAdapter, ValidationError

from onlydata.datasets.files import read_json
from onlydata.datasets.parts import Label, Part, Sentence, describe_errors
from onlydata.errors import InputError
from onlydata.shipped import shipped_folder

Severity = Literal["hard", "soft"]


def _one_text(sql: object) -> object:
    """JSON has no multi-line strings, so SQL may come as a list of lines."""
    if isinstance(sql, list) and all(isinstance(line, str) for line in sql):
        sql = "\n".join(sql)
    return sql.strip().removesuffix(";") if isinstance(sql, str) else sql


Sql = Annotated[str, StringConstraints(min_length=1), BeforeValidator(_one_text)]


class Fix(Part):
    """Steps that run in this order. Their SQL finds the check's rows in the table `violations`."""

    # A query for the winner and loser of each merge to record.
    merge: Sql | None = None
    sql: Sql | None = None
    # Rebuild each `business_id` or `person_id` of the violations from its source records.
    refold: bool = False


class Axiom(Part):
    id: Label
    name: Label
    description: Sentence
    severity: Severity
    # A query that gives one row for each violation.
    check: Sql
    fix: Fix | None = None


_AXIOMS = TypeAdapter(list[Axiom])


def load_axioms(path: Path | None = None) -> list[Axiom]:
    path = path or shipped_folder("axioms") / "axioms.json"
    try:
        axioms = _AXIOMS.validate_python(read_json(path))
    except ValidationError as error:
        raise InputError(f"Correct {path}. {describe_errors(error)}.") from error
    for id_, count in Counter(axiom.id for axiom in axioms).items():
        if count > 1:
            raise InputError(f"Correct {path}. The id {id_} is given {count} times.")
    return axioms
