"""A typed website as a clean link, a key to compare by, and its place on its domain."""

import re
from dataclasses import dataclass
from functools import lru_cache
from urllib.parse import quote, unquote

from onlydata.identity.domains import domain_of_host
from onlydata.identity.roots import is_root
from onlydata.identity.text import CACHE_SIZE, bounded_key
from onlydata.identity.urls import UrlParts, is_ip_address, split_url

_TRACKING = re.compile(
    r"(?:utm_\w*|mc_[ce]id|_ga|_gl|_hs\w+|hsa_\w+|gad_\w+|(?:g|d|fb|ms|y|tt|tw)clid|[gw]braid"
    r"|igsh(?:id)?|mibextid|srsltid|mkt_tok|trk|y_source|ref|ref_src|referrer|via)(?:=|$)",
    re.I,
)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_DEFAULT_PORTS = (None, 80, 443)


@dataclass(frozen=True, slots=True)
class Site:
    """`domain` is None for an IP address or a host under no public suffix."""

    url: str
    domain: str | None
    url_key: str
    is_root: bool


@lru_cache(CACHE_SIZE)
def parse_site(text: str) -> Site | None:
    """Read the first address in the text. None means that it holds no web address."""
    parts = split_url(text)
    if parts is None:
        return None
    domain = domain_of_host(parts.host)
    if domain is None and not parts.scheme and not is_ip_address(parts.host):
        return None
    if parts.query:
        kept = (pair for pair in parts.query.split("&") if pair and not _TRACKING.match(pair))
        parts = parts._replace(query="&".join(kept))
    port = "" if parts.port in _DEFAULT_PORTS else f":{parts.port}"
    path, query = _escaped(parts.path), _escaped(parts.query and f"?{parts.query}")
    fragment = parts.fragment and f"#{_escaped(parts.fragment)}"
    user = parts.mailbox and f"{parts.mailbox}@"
    host = parts.host if parts.host == domain else parts.host.removeprefix("www.")
    return Site(
        url=f"{_scheme(parts)}://{parts.host}{port}{path}{query}{fragment}",
        domain=domain,
        url_key=bounded_key(f"{host}{port}/{user}{path.strip('/')}{query}"),
        is_root=domain is not None and is_root(parts, domain),
    )


def placeholder_name(site: Site) -> str:
    """Name a row that has only a site: the domain for a root, else host and path."""
    if site.is_root and site.domain:
        return site.domain
    host, _, path = site.url_key.partition("?")[0].partition("/")
    if path.endswith("@"):
        return path + host
    readable = unquote(path)
    return f"{host}/{readable if readable.isprintable() else path}".rstrip("/")


def _scheme(parts: UrlParts) -> str:
    return parts.scheme or ("http" if parts.port == 80 else "https")


def _escaped(text: str) -> str:
    """Percent-encode what a link may not hold, in one spelling."""
    if text in ("", "/"):
        return text
    if "%" in text:
        text = _ESCAPE.sub(lambda escape: escape[0].upper(), text)
    return quote(text, safe="%/?:@!$&()*+,;=", errors="replace")
