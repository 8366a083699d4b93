"""What an agent needs to know before it looks for a dataset's new members."""

from statistics import median
from typing import Any

from pydantic import BaseModel, Field

from onlydata.datasets.definition import Budget, Definition
from onlydata.datasets.members import SectorCount, count_sectors, newest_members
from onlydata.graph.ids import public_id
from onlydata.store.database import Connection

_RECENT_SHOWN = 25
_THIN_SHOWN = 5
_SECTORS_SHOWN = 200


class Brief(BaseModel):
    run: str
    dataset: str
    title: str
    members: int
    criteria: list[str] = Field(description="What a new member must meet.")
    sectors: list[SectorCount] = Field(description=f"The largest {_SECTORS_SHOWN} at most.")
    thin_sectors: list[str] = Field(description="The emptiest sectors; look here first.")
    fields: dict[str, dict[str, Any]] = Field(description="The dataset's fields and their rules.")
    searches: list[str]
    excluded_domains: list[str] = Field(description="Never a member's own site.")
    recent_additions: list[str]
    budget: Budget


def write_brief(conn: Connection, run_id: int, definition: Definition) -> Brief:
    sectors = count_sectors(conn, definition)
    recent, members = newest_members(conn, definition.slug, _RECENT_SHOWN)
    return Brief(
        run=public_id("run", run_id),
        dataset=definition.slug,
        title=definition.title,
        members=members,
        criteria=definition.criteria,
        sectors=sectors[:_SECTORS_SHOWN],
        thin_sectors=_thin(sectors),
        fields=definition.as_json()["fields"],
        searches=[source.search for source in definition.sources if source.search],
        excluded_domains=definition.exclude.domains,
        recent_additions=recent,
        budget=definition.budget,
    )


def _thin(sectors: list[SectorCount]) -> list[str]:
    typical = median(item.count for item in sectors) if sectors else 0
    thin = [item for item in sectors if item.count < max(typical, 1)]
    return [item.sector for item in sorted(thin, key=lambda item: item.count)[:_THIN_SHOWN]]
