"""What the import path asks of a matcher."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from onlydata.graph.merges import Merge
from onlydata.graph.records import Record
from onlydata.graph.reviews import StoredReview
from onlydata.store.database import Connection


@dataclass(slots=True)
class Verdicts:
    # Each loser is a newcomer. Its winner is the birth entity of the record that it matched, which
    # may be an earlier newcomer.
    merges: list[Merge] = field(default_factory=list)
    reviews: list[StoredReview] = field(default_factory=list)


class Matcher(Protocol):
    def link(self, conn: Connection, newcomers: Sequence[Record]) -> Verdicts:
        """Match records that are not stored yet, in order, to the graph and to each other.

        Removed entities are matched too: that is how their rows are kept out.
        """

    def questions(self, conn: Connection, entity_ids: Collection[int]) -> list[StoredReview]:
        """What to ask about these active entities, once they are stored and settled."""
