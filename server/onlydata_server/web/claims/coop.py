"""The co-op feed."""

from typing import Annotated

from fastapi import APIRouter, Query

from onlydata.graph.pages import DEFAULT_LIMIT
from onlydata.people.coop import CoopPage, coop_profiles
from onlydata_server.operations.arguments import Arguments, Cursor, Limit
from onlydata_server.web.api import FAILURES
from onlydata_server.web.visit import Visiting

router = APIRouter(responses=FAILURES)


class FeedQuery(Arguments):
    limit: Limit = DEFAULT_LIMIT
    cursor: Cursor = None


@router.get("/api/coop/profiles")
def list_coop_profiles(visit: Visiting, asked: Annotated[FeedQuery, Query()]) -> CoopPage:
    """The claimed profiles whose owners chose to share them, with the licence terms."""
    return coop_profiles(visit.server.db, asked.limit, asked.cursor)
