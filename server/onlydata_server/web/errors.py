"""A failure as an HTTP answer: JSON for programs, a page for people."""

from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.exceptions import HTTPException

from onlydata.errors import InputError, NotFoundError, ServiceError
from onlydata_server.operations.results import failure_message
from onlydata_server.web.rendering import render

_STATUSES = {NotFoundError: 404, InputError: 400, ServiceError: 503}
_FOR_PROGRAMS = ("/api/", "/mcp", "/openapi.json", "/healthz")
_PROBLEMS_SHOWN = 5


class Failure(BaseModel):
    error: str


def is_for_programs(request: Request) -> bool:
    return bool(request.scope["path"].startswith(_FOR_PROGRAMS))


def error_response(request: Request, error: Exception) -> Response:
    status, message = _explain(error)
    # What the caller typed is quoted, and may not be valid Unicode.
    message = message.encode(errors="backslashreplace").decode()
    response: Response
    if is_for_programs(request) or "application/json" in request.headers.get("accept", ""):
        response = JSONResponse({"error": message}, status)
    else:
        title = HTTPStatus(status).phrase
        response = render(request, "error.html", status, title=title, message=message)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    if status == HTTPStatus.UNAUTHORIZED:
        response.headers["WWW-Authenticate"] = "Bearer"
    return response


def _explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        problems = list(error.errors())[:_PROBLEMS_SHOWN]
        return 400, " ".join(f"{problem['loc'][-1]}: {problem['msg']}." for problem in problems)
    status = next((code for kind, code in _STATUSES.items() if isinstance(error, kind)), 500)
    return status, failure_message(error)
