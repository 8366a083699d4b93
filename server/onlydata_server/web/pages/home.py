"""The front page."""

from fastapi import APIRouter, Request, Response

from onlydata.graph.pages import MAX_LIMIT
from onlydata_server.operations.datasets import list_datasets
from onlydata_server.web.rendering import render
from onlydata_server.web.visit import Visiting

router = APIRouter(include_in_schema=False)


@router.get("/")
def home(request: Request, visit: Visiting) -> Response:
    return render(request, "home.html", datasets=visit.call(list_datasets, limit=MAX_LIMIT).items)
