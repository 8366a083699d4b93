"""Says what works in this installation, and what to do about the rest."""

import shutil
from collections.abc import Iterator
from typing import Literal

from pydantic import BaseModel

from onlydata.errors import OnlyDataError
from onlydata.store.connections import describe_url
from onlydata.store.database import Database
from onlydata.store.migrate import applied_migrations
from onlydata.store.settings import Settings

_LEAST_FREE_GIGABYTES = 1


class Check(BaseModel):
    name: str
    # skipped: an optional service is turned off.
    status: Literal["ok", "skipped", "failed"]
    detail: str


class DoctorResult(BaseModel):
    checks: list[Check]
    ok: bool


def check_setup(settings: Settings) -> DoctorResult:
    """Open the database as any command would. A fault is a failed check, not an exception."""
    checks: list[Check] = []
    try:
        checks.extend(_database_checks(settings))
    except OnlyDataError as error:
        checks.append(Check(name="database", status="failed", detail=str(error)))
    if not settings.database_url and settings.home.is_dir():
        checks.append(_disk_check(settings))
    checks.append(_online_check(settings))
    return DoctorResult(checks=checks, ok=all(check.status != "failed" for check in checks))


def _database_checks(settings: Settings) -> Iterator[Check]:
    with Database.open(settings) as db, db.snapshot() as conn:
        [(version, size, vector)] = conn.execute(
            """
            SELECT split_part(current_setting('server_version'), ' ', 1),
                   pg_size_pretty(pg_database_size(current_database())),
                   (SELECT extversion FROM pg_extension WHERE extname = 'vector')
            """
        )
        schema = max(applied_migrations(conn))
    place = f"at {describe_url(db.url)}" if settings.database_url else f"in {settings.home}"
    yield Check(name="database", status="ok", detail=f"PostgreSQL {version} {place}, {size}")
    yield Check(name="schema", status="ok", detail=f"Up to date at {schema}")
    if vector:
        yield Check(name="vector", status="ok", detail=f"pgvector {vector}")
    else:
        yield Check(name="vector", status="failed", detail="Missing. Run CREATE EXTENSION vector.")


def _disk_check(settings: Settings) -> Check:
    free = shutil.disk_usage(settings.home).free / 10**9
    if free < _LEAST_FREE_GIGABYTES:
        detail = f"Only {free:.2f} GB free in {settings.home}. Free some space."
        return Check(name="disk", status="failed", detail=detail)
    return Check(name="disk", status="ok", detail=f"{free:.0f} GB free")


def _online_check(settings: Settings) -> Check:
    if settings.online:
        return Check(name="online", status="ok", detail="Other hosts may be contacted.")
    detail = "No other host is contacted. Set ONLYDATA_ONLINE=1 to allow it."
    return Check(name="online", status="skipped", detail=detail)
