"""The AR100: the hundred businesses that are most ready for agents."""

from pydantic import BaseModel

from onlydata.graph.ids import public_id
from onlydata.store.database import Connection

SIZE = 100


class Ranked(BaseModel):
    rank: int
    id: str
    slug: str
    name: str
    domain: str | None
    agent_readiness_score: int


class Ar100(BaseModel):
    items: list[Ranked]


def ar100(conn: Connection) -> Ar100:
    """Read from the scores, so it is never behind. Equal scores share a rank, oldest first."""
    rows = conn.execute(
        """SELECT rank() OVER (ORDER BY agent_readiness_score DESC), * FROM (
               SELECT id, slug, name, domain, agent_readiness_score FROM od_businesses
               WHERE agent_readiness_score IS NOT NULL AND is_active
               ORDER BY agent_readiness_score DESC, id LIMIT %s) best
           ORDER BY 1, id""",
        [SIZE],
    )
    return Ar100(
        items=[
            Ranked(
                rank=rank,
                id=public_id("co", id_),
                slug=slug,
                name=name,
                domain=domain,
                agent_readiness_score=score,
            )
            for rank, id_, slug, name, domain, score in rows
        ]
    )
