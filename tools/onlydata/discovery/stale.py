"""Which rows of a dataset are due for another check, and when each was last confirmed."""

from collections.abc import Collection, Mapping
from datetime import date
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from onlydata.datasets.definition import Definition
from onlydata.graph.ids import Kind, entity_id
from onlydata.graph.pages import Omittable
from onlydata.store.database import Connection

_CONFIRMED = "coalesce(r.last_verified_at, r.added_at)"


class StaleRow(BaseModel):
    id: str
    name: str
    website: Omittable[str] = None
    checked: date = Field(description="When it was added or last confirmed.")


class Member(NamedTuple):
    id: int
    kind: Kind
    name: str
    website: str | None
    checked: date
    days_down: int


def stale_rows(conn: Connection, definition: Definition, limit: int) -> list[StaleRow]:
    """The stalest rows, for the agent's brief."""
    return [
        StaleRow(id=entity_id(m.kind, m.id), name=m.name, website=m.website, checked=m.checked)
        for m in _stale(conn, definition, _CONFIRMED, limit)[0]
    ]


def due_members(conn: Connection, definition: Definition, limit: int) -> tuple[list[Member], int]:
    """The rows to check now, and how many are stale. One that was tried in vain waits its turn."""
    return _stale(conn, definition, f"greatest(r.last_tried_at, {_CONFIRMED})", limit)


def mark_verified(conn: Connection, dataset: str, methods: Mapping[int, str]) -> None:
    """Note how each entity was confirmed, and close the doubts about it."""
    conn.execute(
        """WITH confirmed AS (SELECT * FROM unnest(%(ids)s::bigint[], %(methods)s::text[])
                              AS each (id, method)),
                doubts AS (UPDATE od_reviews SET status = 'closed'
                           WHERE kind = 'evidence' AND status = 'open' AND dataset = %(dataset)s
                             AND entity_ids && %(ids)s::bigint[])
           UPDATE od_custom_rows
           SET last_verified_at = now(), verification_method = method, last_tried_at = NULL,
               down_since = NULL
           FROM confirmed WHERE entity_id = confirmed.id AND dataset = %(dataset)s""",
        {"ids": list(methods), "methods": list(methods.values()), "dataset": dataset},
    )


def mark_tried(
    conn: Connection, dataset: str, entities: Collection[int], down: Collection[int]
) -> None:
    conn.execute(
        """UPDATE od_custom_rows
           SET last_tried_at = now(),
               down_since = CASE WHEN entity_id = ANY(%s) THEN coalesce(down_since, now()) END
           WHERE entity_id = ANY(%s) AND dataset = %s""",
        [list(down), list(entities), dataset],
    )


def _stale(
    conn: Connection, definition: Definition, order: str, limit: int
) -> tuple[list[Member], int]:
    rows: list[tuple[Any, ...]] = conn.execute(
        f"""WITH due AS (
                SELECT entity_id, {_CONFIRMED}::date AS checked, {order} AS place,
                       coalesce(extract(day FROM now() - down_since), 0)::int AS days_down,
                       count(*) OVER () AS total
                FROM od_custom_rows r
                WHERE dataset = %s AND {_CONFIRMED}
                      < now() - make_interval(days => coalesce(r.stale_after_days, %s))
                ORDER BY place, entity_id LIMIT %s)
            SELECT p.id, replace(p.kind, 'business', 'company'), p.name,
                   coalesce(b.website, p.website), checked, days_down, total
            FROM due JOIN od_profiles p ON p.id = due.entity_id
            LEFT JOIN od_businesses b ON b.id = due.entity_id ORDER BY place, p.id""",
        [definition.slug, definition.stale_after_days, limit],
    ).fetchall()
    return [Member(*row[:-1]) for row in rows], rows[0][-1] if rows else 0
