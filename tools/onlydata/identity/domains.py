"""Registrable domains: the part of a host that one owner holds."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

import idna

from onlydata.identity.platforms import PLATFORM_DOMAINS, PLATFORMS_IN_MANY_COUNTRIES
from onlydata.identity.text import CACHE_SIZE
from onlydata.identity.urls import split_url

if TYPE_CHECKING:
    from tldextract import TLDExtract

# .ai and .io are sold as generic endings.
_COUNTRY_ENDING = re.compile(r"com|(?:com?\.)?(?!ai|io)[a-z]{2}")


def registrable_domain(text: str) -> str | None:
    """Return the domain, in ASCII, of a URL, host or email address as typed."""
    parts = split_url(text)
    return domain_of_host(parts.host) if parts else None


@lru_cache(CACHE_SIZE)
def domain_of_host(host: str) -> str | None:
    domain = _suffix_list().extract_str(host).top_domain_under_public_suffix
    # `www.best` is the stump of `www.best dental.com`, whereas `www.gov.uk` is a site.
    is_stump = domain.startswith("www.") and domain.count(".") == 1
    return None if not domain or is_stump or "_" in domain else domain


def domain_label(domain: str) -> str:
    """Return the part that the owner chose, in its own script: `acme` for acme.co.uk."""
    label = domain.partition(".")[0]
    if not label.startswith("xn--"):
        return label
    try:
        return idna.decode(label)
    except UnicodeError:
        return label


def is_platform(domain: str) -> bool:
    """Tell whether unrelated businesses have their pages or mailboxes on this domain."""
    label, _, ending = domain.partition(".")
    return domain in PLATFORM_DOMAINS or (
        label in PLATFORMS_IN_MANY_COUNTRIES and _COUNTRY_ENDING.fullmatch(ending) is not None
    )


@cache
def _suffix_list() -> "TLDExtract":
    # Imported late, as it brings in an HTTP client that slows the start of every command.
    from tldextract import TLDExtract

    return TLDExtract(
        suffix_list_urls=(),
        cache_dir=None,
        include_psl_private_domains=True,
        extra_suffixes=["example", "test"],
    )
