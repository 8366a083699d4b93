"""The stored blocking keys."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from pydantic_core import to_json

from onlydata.matching.keys import CROWD, Keys
from onlydata.store.database import Connection

# From a key to the part and entity of each record that has it.
Holders = dict[int, list[tuple[int, int]]]


def add_keys(conn: Connection, keyed: Iterable[tuple[int, Keys]], *, are_new: bool = False) -> None:
    """Store each entity's keys. `are_new` promises that none of the entities has any yet."""
    columns: tuple[list[int], ...] = [], [], []
    for entity, keys in keyed:
        columns[0].extend(keys)
        columns[1].extend(keys.values())
        columns[2].extend([entity] * len(keys))
    if columns[0]:
        # In order, neighbours in the index are written while their page is at hand.
        conn.execute(
            f"""INSERT INTO od_match_keys
                SELECT * FROM unnest(%s::integer[], %s::integer[], %s::bigint[]) ORDER BY 1
                {"" if are_new else "ON CONFLICT DO NOTHING"}""",
            list(map(_array, columns)),
        )


def holders_of(conn: Connection, keys: Collection[int]) -> Holders:
    """Who has each key. One holder more than a crowd shows that there are too many to read."""
    rows = conn.execute(
        """SELECT wanted, part, entity_id FROM unnest(%s::integer[]) wanted, LATERAL (
               SELECT part, entity_id FROM od_match_keys WHERE key = wanted
               ORDER BY part DESC, entity_id DESC LIMIT %s) holder""",
        [_array(sorted(keys)), CROWD + 1],
        binary=True,
    )
    holders: Holders = defaultdict(list)
    for key, part, entity in rows.fetchall():
        holders[key].append((part, entity))
    return holders


def holders_of_parts(
    conn: Connection, parts: Collection[tuple[int, int]]
) -> dict[tuple[int, int], list[int]]:
    """The newest holders of each key and part."""
    if not parts:
        return {}
    rows = conn.execute(
        """SELECT key, part, ARRAY(
               SELECT entity_id FROM od_match_keys k WHERE (k.key, k.part) = (w.key, w.part)
               ORDER BY entity_id DESC LIMIT %s)
           FROM unnest(%s::integer[], %s::integer[]) w (key, part)""",
        [CROWD, *map(_array, zip(*parts, strict=True))],
    )
    return {(key, part): entities for key, part, entities in rows}


def _array(numbers: Sequence[int]) -> str:
    # psycopg inspects a list item by item, several times slower than this.
    return "{" + to_json(numbers).decode()[1:-1] + "}"
