"""The stored blocking keys."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from onlydata.matching.keys import CROWD, Keys
from onlydata.store.database import Connection

# From a key to the part and entity of each record that has it.
Holders = dict[int, list[tuple[int, int]]]


def add_keys(conn: Connection, keyed: Iterable[tuple[int, Keys]], *, are_new: bool = False) -> None:
    """Store each entity's keys. `are_new` promises that none of the entities has any yet."""
    rows = [(key, part, entity) for entity, keys in keyed for key, part in keys.items()]
    if are_new:
        rows.sort()  # Neighbours in the index then share their page.
        with conn.cursor().copy("COPY od_match_keys FROM STDIN") as copy:
            copy.write("".join([f"{key}\t{part}\t{entity}\n" for key, part, entity in rows]))
    elif rows:
        conn.execute(
            """INSERT INTO od_match_keys
               SELECT * FROM unnest(%s::integer[], %s::integer[], %s::bigint[])
               ON CONFLICT DO NOTHING""",
            [_array(column) for column in zip(*rows, strict=True)],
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


def _array(numbers: Iterable[int]) -> str:
    # psycopg inspects a list item by item, several times slower than this.
    return "{" + ",".join(map(str, numbers)) + "}"
