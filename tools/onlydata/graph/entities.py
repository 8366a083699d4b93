"""Entities as users see them, whole and short."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from psycopg.rows import dict_row
from pydantic import BaseModel, ConfigDict

from onlydata.errors import InputError
from onlydata.graph.attributes import BUSINESS_ATTRIBUTES
from onlydata.graph.ids import Kind, public_id
from onlydata.graph.pages import Omittable
from onlydata.store.database import Connection

_BATCH = 2000

_WHOLE = f"""
    SELECT b.id, b.slug, b.domain, b.entity_type, b.parent_business_id AS parent, b.source_ids,
        {", ".join(f"b.{name}" for name in BUSINESS_ATTRIBUTES)},
        (SELECT jsonb_agg(m ORDER BY m.dataset, m.sector) FROM (
            SELECT DISTINCT r.dataset, l.sublist AS sector
            FROM od_custom_rows r
            LEFT JOIN od_business_lists l ON l.business_id = r.entity_id
                AND l.list_slug = r.dataset AND l.sublist IS NOT NULL
            WHERE r.entity_id = b.id) m) AS memberships,
        (SELECT jsonb_object_agg(r.dataset, r.row_data) FROM od_custom_rows r
         WHERE r.entity_id = b.id AND r.row_data <> '{{}}') AS dataset_fields
    FROM od_businesses b WHERE b.id = ANY(%s::bigint[])
"""

# An entity with no domain is told from its namesakes by its web address.
_SHORT = """
    SELECT id, slug, name, domain, CASE WHEN domain IS NULL THEN website END AS website,
        entity_type, city, state
    FROM od_businesses WHERE id = ANY(%s::bigint[])
"""


class Membership(BaseModel):
    dataset: str
    sector: Omittable[str] = None


class ShortEntity(BaseModel):
    """Enough to recognise an entity. Further attributes stand under their own names."""

    model_config = ConfigDict(extra="allow")

    id: str
    kind: Kind = "company"
    slug: Omittable[str] = None
    name: Omittable[str] = None
    domain: Omittable[str] = None
    website: Omittable[str] = None
    entity_type: Omittable[str] = None


class Entity(ShortEntity):
    """All that is known of an entity. Further attributes stand under their own names."""

    parent: Omittable[str] = None
    source_ids: list[str] = []
    memberships: list[Membership] = []
    dataset_fields: Omittable[dict[str, dict[str, Any]]] = None


def load_entities(conn: Connection, ids: Iterable[int]) -> list[Entity]:
    """Return the entities in the order of `ids`."""
    wanted = list(ids)
    found = _read(conn, _WHOLE, wanted)
    return [Entity(**found[number]) for number in wanted if number in found]


def short_entities(conn: Connection, ids: Iterable[int]) -> dict[int, ShortEntity]:
    return {number: ShortEntity(**row) for number, row in _read(conn, _SHORT, list(ids)).items()}


def iter_entities(
    conn: Connection, *, dataset: str | None = None, kind: str = "company"
) -> Iterator[Entity]:
    """Yield the active entities, or a dataset's members, oldest first."""
    check_kind(kind)
    if dataset is None:
        query = "SELECT id FROM od_businesses WHERE is_active ORDER BY id"
    else:
        query = "SELECT entity_id FROM od_custom_rows WHERE dataset = %(dataset)s ORDER BY 1"
    ids = (number for (number,) in conn.execute(query, {"dataset": dataset}))
    while batch := list(islice(ids, _BATCH)):
        yield from load_entities(conn, batch)


def check_kind(kind: str) -> None:
    if kind != "company":
        raise InputError(f"The graph holds no entities of the kind {kind!r}. Use the kind company.")


def _read(conn: Connection, query: str, ids: list[int]) -> dict[int, dict[str, Any]]:
    """Return each row's known values, with public ids."""
    found = {}
    for row in conn.cursor(row_factory=dict_row).execute(query, [ids]):
        found[row["id"]] = {
            name: public_id("co", value) if name in ("id", "parent") else value
            for name, value in row.items()
            if value is not None
        }
    return found
