"""Stored clusters as groups, with what people have decided about them."""

from collections.abc import Collection, Iterable
from itertools import islice

from onlydata.graph.change_log import newest_change
from onlydata.graph.clusters import Cluster, load_clusters
from onlydata.graph.duplicate_reviews import distinct_pairs
from onlydata.matching.cards import cards_of
from onlydata.matching.groups import Group
from onlydata.store.database import Connection

# About 500 MB. A large import frees as much as it goes, by shedding its rows.
_MOST_KEPT = 400_000


class StoredGroups:
    """Reads each cluster once for all the batches of an import or dedup, unless it changes."""

    def __init__(self) -> None:
        self._group_of: dict[int, Group] = {}
        self._last_change: int | None = None

    def refresh(self, conn: Connection) -> None:
        """Forget what has changed. Call it at the start of each batch, under the graph lock."""
        if self._last_change is not None:
            rows = conn.execute(
                "SELECT entity_id FROM od_changes WHERE id > %s AND action <> 'created'",
                [self._last_change],
            )
            self.forget(id_ for (id_,) in rows.fetchall())
        self._last_change = newest_change(conn)
        self.forget(list(islice(self._group_of, max(0, len(self._group_of) - _MOST_KEPT))))

    def forget(self, entity_ids: Iterable[int]) -> None:
        for id_ in entity_ids:
            if group := self._group_of.get(id_):
                for member in group.members:
                    self._group_of.pop(member, None)

    def keep(self, groups: Iterable[Group]) -> None:
        for group in groups:
            group.is_stored = True
            for member in group.members:
                self._group_of[member] = group

    def get(self, conn: Connection, entity_ids: Collection[int]) -> dict[int, Group]:
        if unread := [id_ for id_ in entity_ids if id_ not in self._group_of]:
            self.keep(_load(conn, unread))
        # To the end of the line: the branches of a chain are wanted batch after batch.
        found = {id_: self._group_of.pop(id_) for id_ in entity_ids}
        self._group_of |= found
        return found


def _load(conn: Connection, entity_ids: Collection[int]) -> list[Group]:
    groups = {cluster.root: _group(cluster) for cluster in load_clusters(conn, entity_ids)}
    for pair in distinct_pairs(conn, groups):
        for root in pair & groups.keys():
            groups[root].apart |= pair - {root}
    group_of = {member: group for group in groups.values() for member in group.members}
    undone = conn.execute(
        """SELECT winner_id, loser_id FROM od_merge_audit
           WHERE retired_by IS NOT NULL AND NOT at_import AND loser_id = ANY(%b::bigint[])""",
        [list(group_of)],
    )
    for winner, loser in undone:
        group_of[loser].split_from |= {winner}
    return list(groups.values())


def _group(cluster: Cluster) -> Group:
    group = Group(cluster.root, cards_of(cluster), set(cluster.members))
    group.is_removed = cluster.removal(None) is not None
    parent = next((r.fields["parent"] for r in cluster.records if "parent" in r.fields), None)
    if parent:
        group.apart = frozenset([parent])
    return group
