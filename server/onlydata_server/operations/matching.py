"""Asking whether records are known."""

from typing import Any

from pydantic import Field

from onlydata.graph.ids import Kind
from onlydata.workflows import matching
from onlydata_server.operations.arguments import Arguments
from onlydata_server.operations.operation import Context, operation


class MatchArguments(Arguments):
    records: list[dict[str, Any]] = Field(
        min_length=1,
        max_length=matching.MOST_RECORDS,
        description="Each with any of name, website, address, city, state, phone.",
    )
    kind: Kind = "company"


@operation("reader", "reads")
def match(context: Context, arguments: MatchArguments) -> matching.MatchResult:
    """Check up to 200 records against the graph at once, as before adding them. Each gets match,
    review or none, with scored candidates and the reasons for and against. It writes nothing.
    """
    return matching.match_records(context.db, arguments.records, kind=arguments.kind)
