"""The OpenAPI document: the GET routes, and one path for each tool."""

from importlib.metadata import version
from typing import Any

from fastapi import APIRouter, FastAPI
from fastapi.openapi.utils import get_openapi

from onlydata_server.operations.registry import operations_for
from onlydata_server.web.api import FAILURES
from onlydata_server.web.visit import PUBLIC_TOOLS

_TOKEN: dict[str, list[str]] = {"token": []}


def describe_api(app: FastAPI) -> dict[str, Any]:
    # These routes are only described. One route answers for them all.
    tools = APIRouter(prefix="/api/tools", responses=FAILURES)
    for operation in operations_for("curator", stdio=False):
        body = {"content": {"application/json": {"schema": operation.input_schema}}}
        security = {} if operation.name in PUBLIC_TOOLS else {"security": [_TOKEN]}
        tools.add_api_route(
            f"/{operation.name}",
            lambda: None,
            methods=["POST"],
            name=operation.name,
            operation_id=operation.name,
            description=operation.description,
            tags=[operation.role],
            response_model=operation.result,
            openapi_extra={"requestBody": body, **security},
        )
    document = get_openapi(
        title="OnlyData",
        version=version("onlydata"),
        description="Without a token only the public datasets can be read. "
        "A tool's tag is the least role that may call it.",
        routes=[*app.routes, *tools.routes],
    )
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    return document | {"security": [_TOKEN, {}]}
