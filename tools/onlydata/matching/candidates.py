"""Find the pairs of groups that are worth comparing, through their keys and never all pairs."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from onlydata.graph.clusters import Cluster, load_clusters
from onlydata.graph.duplicate_reviews import distinct_pairs
from onlydata.matching.cards import cards_of
from onlydata.matching.groups import Group
from onlydata.matching.key_store import holders_of, holders_of_parts
from onlydata.matching.keys import CROWD, Keys, keys_of
from onlydata.store.database import Connection

# So many of a crowd are read whatever their part, which is enough to recognise a chain.
_SAMPLE = 8


@dataclass(slots=True)
class Candidates:
    pairs: set[tuple[Group, Group]]
    # The subjects and all that they were paired with.
    groups: set[Group]
    # The keys of the groups that were given as `unkeyed`, by root.
    keys: dict[int, Keys]


def find_candidates(
    conn: Connection, subjects: Sequence[Group], *, unkeyed: Iterable[Group] = ()
) -> Candidates:
    """Pair each subject with the stored and the `unkeyed` groups that have a key it seeks."""
    unkeyed = list(unkeyed)
    keys = {group: _keys(group) for group in {*subjects, *unkeyed}}
    group_of = {member: group for group in (*unkeyed, *subjects) for member in group.members}
    holders = holders_of(conn, {key for group in subjects for key in keys[group][1]})
    crowded = {key for key, found in holders.items() if len(found) > CROWD}
    for group in unkeyed:
        for key, part in keys[group][0].items():
            holders[key].append((part, group.root))
    sought = ((key, part) for group in subjects for key, part in keys[group][1].items())
    in_part: dict[tuple[int, int], list[int]] = defaultdict(list)
    in_part |= holders_of_parts(conn, {pair for pair in sought if crowded and pair[0] in crowded})
    for key, found in holders.items():
        if len(found) > CROWD:
            for part, entity in found:
                in_part[key, part].append(entity)

    others: dict[Group, set[int]] = {}
    for group in subjects:
        entities = others[group] = set()
        for key, part in keys[group][1].items():
            found = holders.get(key, [])
            if len(found) > CROWD:
                entities.update(_near(in_part[key, part], group.root))
                found = found[:_SAMPLE]
            for _, entity in found:
                entities.add(entity)
    unread = {entity for entities in others.values() for entity in entities} - group_of.keys()
    for group in load_groups(conn, unread):
        group_of.update(dict.fromkeys(group.members, group))
    pairs = {
        (other, group) if other.root < group.root else (group, other)
        for group, entities in others.items()
        for entity in entities
        if (other := group_of[entity]) is not group and other.cards
    }
    groups = set(group_of.values())
    _remember_decisions(conn, {group.root: group for group in groups if group.is_stored})
    return Candidates(pairs, groups, {group.root: keys[group][0] for group in unkeyed})


def _keys(group: Group) -> tuple[Keys, Keys]:
    has, seeks = keys_of(group.cards[0])
    for card in group.cards[1:]:
        more, sought = keys_of(card)
        has, seeks = more | has, sought | seeks
    return has, seeks


def _near(entities: list[int], root: int) -> list[int]:
    """Of a part that is still a crowd, the few that came just before this entity."""
    if len(entities) <= 2 * CROWD:
        return entities
    return [entity for entity in entities if entity < root][-_SAMPLE:]


def load_groups(conn: Connection, entity_ids: Collection[int]) -> list[Group]:
    return list(map(_group, load_clusters(conn, entity_ids))) if entity_ids else []


def _group(cluster: Cluster) -> Group:
    group = Group(cluster.root, cards_of(cluster), set(cluster.members), is_stored=True)
    for record in cluster.records:
        group.is_removed |= record.action == "remove" and cluster.removal(None) is not None
    parent = next((r.fields["parent"] for r in cluster.records if "parent" in r.fields), None)
    if parent:
        group.apart = frozenset([parent])
    return group


def _remember_decisions(conn: Connection, stored: Mapping[int, Group]) -> None:
    if not stored:
        return
    for pair in distinct_pairs(conn, stored):
        for root in pair & stored.keys():
            stored[root].apart |= pair - {root}
    group_of = {member: group for group in stored.values() for member in group.members}
    undone = conn.execute(
        """SELECT winner_id, loser_id FROM od_merge_audit
           WHERE retired_by IS NOT NULL AND NOT at_import AND loser_id = ANY(%b::bigint[])""",
        [list(group_of)],
    )
    for winner, loser in undone:
        group_of[loser].split_from |= {winner}
