"""Who takes a domain's mail, and how well the domain guards its name."""

from collections import defaultdict
from typing import Literal

from pydantic import BaseModel

from onlydata.enrich.probes.dkim import Dkim, probe_dkim
from onlydata.enrich.probes.dmarc import Dmarc, probe_dmarc
from onlydata.enrich.probes.mail_providers import (
    MAILBOX_BY_DKIM_SELECTOR,
    MAILBOX_BY_SPF_INCLUDE,
    provider_of,
)
from onlydata.enrich.probes.spf import Spf, probe_spf
from onlydata.identity.domains import domain_of_host
from onlydata.outside.dns import DnsError, Resolver

OWN_DOMAIN = "Own domain"


class Mx(BaseModel):
    # `refused` is the null MX of RFC 7505.
    status: Literal["present", "absent", "refused"]
    # Most preferred first.
    hosts: list[str] | None = None


class MailProfile(BaseModel):
    mx: Mx
    spf: Spf
    dkim: Dkim
    dmarc: Dmarc
    # Whom the most preferred MX names.
    provider: str | None = None
    gateway: str | None = None
    forwarder: str | None = None
    mailbox: str | None = None
    # `mx` is a fact. Behind a gateway there are only hints: `spf`, `dkim`, `autodiscover`.
    mailbox_evidence: list[str] | None = None
    # Why DKIM or autodiscover could not be looked up.
    unanswered: str | None = None


def probe_mail(resolver: Resolver, domain: str, *, guesses_may_fail: bool) -> MailProfile:
    """Raises DnsError. Names that we only guess often lead to broken zones, and may be excused."""
    mx = _probe_mx(resolver, domain)
    profile = MailProfile(
        mx=mx,
        spf=probe_spf(resolver, domain),
        dkim=Dkim(status="unknown"),
        dmarc=probe_dmarc(resolver, domain),
    )
    if mx.hosts:
        _name_provider(profile, mx.hosts[0], domain)
    autodiscover: list[str] = []
    try:
        profile.dkim = probe_dkim(resolver, domain)
        if profile.gateway:
            autodiscover = resolver.query(f"autodiscover.{domain}", "CNAME")
    except DnsError as fault:
        if not guesses_may_fail:
            raise
        profile.unanswered = str(fault)
    if profile.gateway:
        _infer_mailbox(profile, autodiscover)
    return profile


def _probe_mx(resolver: Resolver, domain: str) -> Mx:
    records = [record.partition(" ") for record in resolver.query(domain, "MX")]
    ranked = sorted(
        (int(preference), provider_of(host) is None, host)
        for preference, _, host in records
        # Placeholders such as `localhost` and `ms123.msv1.invalid` take no mail.
        if domain_of_host(host)
    )
    if ranked:
        return Mx(status="present", hosts=list(dict.fromkeys(host for *_, host in ranked)))
    return Mx(status="refused" if any(host == "." for *_, host in records) else "absent")


def _name_provider(profile: MailProfile, host: str, domain: str) -> None:
    match provider_of(host):
        case name, "mailbox":
            profile.provider = profile.mailbox = name
            profile.mailbox_evidence = ["mx"]
        case name, "gateway":
            profile.provider = profile.gateway = name
        case name, "forwarder":
            profile.provider = profile.forwarder = name
        case _:
            owner = domain_of_host(host)
            profile.provider = OWN_DOMAIN if owner == domain else owner


def _infer_mailbox(profile: MailProfile, autodiscover: list[str]) -> None:
    """The provider with the most kinds of hint. A tie names none."""
    hints = [
        *((MAILBOX_BY_SPF_INCLUDE.get(name), "spf") for name in profile.spf.includes or ()),
        *((MAILBOX_BY_DKIM_SELECTOR[name], "dkim") for name in profile.dkim.selectors or ()),
        *(("Microsoft", "autodiscover") for host in autodiscover if host.endswith(".outlook.com")),
    ]
    evidence: defaultdict[str, set[str]] = defaultdict(set)
    for mailbox, kind in hints:
        if mailbox:
            evidence[mailbox].add(kind)
    most = max(map(len, evidence.values()), default=0)
    leaders = [mailbox for mailbox, kinds in evidence.items() if len(kinds) == most]
    if len(leaders) == 1:
        profile.mailbox, profile.mailbox_evidence = leaders[0], sorted(evidence[leaders[0]])
