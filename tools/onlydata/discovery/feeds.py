"""Fetching a list from the web, and remembering how each source last read."""

from hashlib import sha256
from pathlib import Path
from urllib.parse import urlsplit

from psycopg.types.json import Jsonb
from pydantic import BaseModel

from onlydata.errors import ServiceError
from onlydata.ingest.results import Counts, Problem
from onlydata.outside.web import Fetcher, FetchError, Page
from onlydata.store.database import Connection

MAX_LIST_BYTES = 200 * 2**20
LIST_SECONDS = 300
_NOT_MODIFIED = 304
_CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}
_ACCEPT = "text/csv,application/json,application/x-ndjson,*/*;q=0.8"


class Reading(BaseModel):
    """What an import of the source gave. `recipe` and `content` are digests."""

    run: int
    recipe: str
    content: str
    conditions: dict[str, str] = {}
    counts: Counts
    problems: list[Problem] | None = None
    left_source: int = 0


def last_reading(conn: Connection, dataset: str, source: str, recipe: str) -> Reading | None:
    """None also if the same content could now have another effect on the graph."""
    row = conn.execute(
        """SELECT reading FROM od_source_readings s
           WHERE dataset = %s AND source = %s AND reading ->> 'recipe' = %s AND NOT EXISTS (
               SELECT FROM od_runs r WHERE r.id > (reading ->> 'run')::bigint AND (
                   r.kind IN ('undo', 'delete_dataset')
                   OR (r.kind = 'import' AND r.summary ->> 'source' = s.source)))""",
        [dataset, source, recipe],
    ).fetchone()
    return Reading(**row[0]) if row else None


def keep_reading(conn: Connection, dataset: str, source: str, reading: Reading | None) -> None:
    """With None, the source is imported next time whatever it holds."""
    conn.execute(
        """INSERT INTO od_source_readings (dataset, source, reading) VALUES (%s, %s, %s)
           ON CONFLICT (dataset, source) DO UPDATE SET reading = excluded.reading""",
        [dataset, source, Jsonb(reading.model_dump(mode="json") if reading else {})],
    )


def fetch_list(fetcher: Fetcher, url: str, last: Reading | None) -> Page | None:
    """None means unchanged. No error repeats the URL, whose query may hold a key."""
    conditions = last.conditions if last else {}
    try:
        page = fetcher.get(
            url,
            headers={"Accept": _ACCEPT, **conditions},
            max_bytes=MAX_LIST_BYTES,
            timeout=LIST_SECONDS,
        )
    except FetchError as error:
        raise ServiceError(f"{error.cause}.") from None
    if conditions and page.status == _NOT_MODIFIED:
        return None
    if not page.ok:
        raise ServiceError(f"It answers {page.status}. Check the URL.")
    # Lists are often served as text/html, so only the content tells.
    if page.body[:1024].lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
        raise ServiceError("It is a web page, not a list. Use the URL of the file itself.")
    return page


def conditions_of(page: Page) -> dict[str, str]:
    """The headers with which to ask whether this answer still holds."""
    given = {asking: page.headers.get(name, "") for name, asking in _CONDITIONS.items()}
    return {name: text for name, text in given.items() if text and text.isascii()}


def public_address(url: str) -> str:
    """The URL without a login or a query."""
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def file_digest(path: Path) -> str:
    content = sha256()
    with path.open("rb") as stream:
        while block := stream.read(2**20):
            content.update(block)
    return content.hexdigest()
