"""Pages from templates. Every value is escaped."""

from pathlib import Path
from typing import Any

from fastapi import Request
from fastapi.responses import HTMLResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

PAGES = Path(__file__).parent / "pages"

templates = Environment(
    loader=FileSystemLoader(PAGES / "templates"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    """Every template also gets `request`, `visit` and `status`."""
    common = {"request": request, "visit": request.state.visit, "status": status}
    return HTMLResponse(templates.get_template(template).render(common | values), status)
