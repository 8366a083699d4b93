"""A domain's DMARC policy (RFC 9989, and `pct` from RFC 7489)."""

import re
from typing import Literal

from pydantic import BaseModel

from onlydata.identity.domains import domain_of_host
from onlydata.outside.dns import Resolver

_VERSION = re.compile(r"v\s*=\s*DMARC1\s*(?:;|$)")
_POLICIES = ("none", "quarantine", "reject")
_MAX_QUERIES = 8


class Dmarc(BaseModel):
    status: Literal["present", "absent"]
    record: str | None = None
    # The domain or parent that publishes it.
    location: str | None = None
    error: str | None = None
    # What all failing mail gets: a record in testing counts one level lower than it reads.
    policy: str | None = None


def probe_dmarc(resolver: Resolver, domain: str) -> Dmarc:
    unusable = Dmarc(status="absent")
    for name in _domain_and_parents(domain):
        records = [text for text in resolver.query(f"_dmarc.{name}", "TXT") if _VERSION.match(text)]
        if len(records) == 1:
            return _read(records[0], name, inherited=name != domain)
        if records:
            error = f"{len(records)} DMARC records; only one is allowed"
            unusable = Dmarc(status="present", location=name, error=error)
    return unusable


def tags_of(record: str) -> dict[str, str]:
    """The `name=value;` list that DMARC and DKIM records share."""
    pairs = (tag.partition("=") for tag in record.split(";"))
    return {name.strip().lower(): value.strip() for name, equals, value in pairs if equals}


def _domain_and_parents(domain: str) -> list[str]:
    """Up to the registrable domain: a registry's or host's policy is not the company's work."""
    labels = domain.split(".")
    parents = [".".join(labels[start:]) for start in range(1, len(labels))]
    return [domain, *[name for name in parents if domain_of_host(name)][1 - _MAX_QUERIES :]]


def _read(record: str, location: str, *, inherited: bool) -> Dmarc:
    tags = tags_of(record.lower())
    stated = tags["sp"] if inherited and "sp" in tags else tags.get("p", "none")
    dmarc = Dmarc(status="present", record=record, location=location)
    if stated in _POLICIES:
        testing = tags.get("t") == "y" or re.fullmatch(r"\d\d?", tags.get("pct", "")) is not None
        dmarc.policy = _POLICIES[max(_POLICIES.index(stated) - testing, 0)]
    else:
        dmarc.error = "the policy is not none, quarantine or reject"
    return dmarc
