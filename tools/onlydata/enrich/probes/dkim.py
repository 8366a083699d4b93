"""DKIM keys (RFC 6376). They cannot be listed, so a miss is unknown and never absent."""

import re
from secrets import token_hex
from typing import Literal

from pydantic import BaseModel

from onlydata.enrich.probes.dmarc import tags_of
from onlydata.enrich.probes.mail_providers import MAILBOX_BY_DKIM_SELECTOR
from onlydata.outside.dns import DnsError, Resolver

_BASE64 = re.compile(r"[A-Za-z0-9+/=\s]+")


class Dkim(BaseModel):
    status: Literal["present", "unknown"]
    selectors: list[str] | None = None


def probe_dkim(resolver: Resolver, domain: str) -> Dkim:
    found: dict[str, set[str]] = {}
    faults: list[DnsError] = []
    for selector in MAILBOX_BY_DKIM_SELECTOR:
        try:
            if keys := _keys(resolver, selector, domain):
                found[selector] = keys
        except DnsError as fault:
            faults.append(fault)
    # A wildcard answers for any selector, so it shows none.
    wildcard = _keys(resolver, token_hex(8), domain) if found else set()
    if selectors := [selector for selector, keys in found.items() if keys != wildcard]:
        return Dkim(status="present", selectors=selectors)
    if faults:
        raise faults[0]
    return Dkim(status="unknown")


def _keys(resolver: Resolver, selector: str, domain: str) -> set[str]:
    """An empty key is a revoked one."""
    records = map(tags_of, resolver.query(f"{selector}._domainkey.{domain}", "TXT"))
    return {
        tags["p"]
        for tags in records
        if tags.get("v", "DKIM1") == "DKIM1" and _BASE64.fullmatch(tags.get("p", ""))
    }
