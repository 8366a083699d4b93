"""How many members a morning may still add, and how many evidence reviews it may open."""

from datetime import UTC, datetime
from typing import NamedTuple

from onlydata.datasets.definition import Budget, Definition
from onlydata.store.database import Connection


class Allowance(NamedTuple):
    limit: int
    additions: int
    reviews: int


def allowance(conn: Connection, definition: Definition | None, run_id: int | None) -> Allowance:
    """A curator's run has a budget of its own.

    All that the role discovery opens in a day shares one, or a new run would refill it.
    """
    limit = (definition.budget if definition else Budget()).additions
    now = datetime.now(definition.zone if definition else UTC)
    [(additions, reviews)] = conn.execute(
        """SELECT coalesce(sum(s.additions), 0), coalesce(sum(s.reviews), 0)
           FROM od_budget_spent s JOIN od_runs r ON r.id = s.run_id
           WHERE r.undone_by IS NULL AND (s.run_id = %(run)s OR (
               s.spent_at >= %(midnight)s AND s.dataset IS NOT DISTINCT FROM %(dataset)s
               AND r.role = 'discovery'
               AND NOT EXISTS (SELECT FROM od_runs WHERE id = %(run)s AND role <> 'discovery')))""",
        {
            "run": run_id,
            "dataset": definition.slug if definition else None,
            "midnight": now.replace(hour=0, minute=0, second=0, microsecond=0),
        },
    )
    return Allowance(limit, max(limit - additions, 0), max(limit - reviews, 0))


def additions_left(conn: Connection, definition: Definition, run_id: int) -> int:
    return allowance(conn, definition, run_id).additions


def spend(conn: Connection, dataset: str | None, run_id: int, additions: int, reviews: int) -> None:
    if additions or reviews:
        conn.execute(
            """INSERT INTO od_budget_spent (dataset, run_id, additions, reviews)
               VALUES (%s, %s, %s, %s)""",
            [dataset, run_id, additions, reviews],
        )
