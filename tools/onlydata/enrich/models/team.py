"""`team`: the people on a company's own pages, staged for a curator."""

from collections.abc import Sequence
from datetime import timedelta

from onlydata.enrich.model import Model, Result, Subject
from onlydata.enrich.services import Services, online
from onlydata.store.database import Connection


def _rule(subject: Subject, services: Services) -> Result:
    from onlydata.enrich.probes.home_page import home_addresses, visit
    from onlydata.enrich.team.crawl import crawl
    from onlydata.enrich.team.keeping import Found

    values, is_last = subject.values, subject.is_last_attempt
    if values.get("domain_status") in ("dead", "parked", "redirected"):
        return Result(reason="It has no site of its own.")
    addresses = home_addresses(values.get("website"), values["domain"])
    home = visit(services, subject, addresses)
    if home.status != "live":
        return Result(reason=home.reason)
    found = Found()
    for url, reading in crawl(services.fetcher, home.url, values["name"], is_last_attempt=is_last):
        found.staff[url] = reading.staff
        if reading.unread and reading.unread not in found.unread.values():
            found.unread[url] = reading.unread
    return Result(payload=found)


def _store(conn: Connection, run_id: int, results: Sequence[tuple[Subject, Result]]) -> None:
    from onlydata.enrich.team.keeping import keep_unread, stage_found

    stage_found(conn, run_id, results)
    keep_unread(conn, run_id, results)


MODEL = Model(
    name="team",
    version=1,
    order=110,
    inputs=("domain",),
    context=("name", "website", "domain_status"),
    outputs=(),
    rule=_rule,
    requires=("domain",),
    needs=(online,),
    expires_after=timedelta(days=90),
    threads=32,
    store=_store,
)
