"""Which addresses stand for a whole site rather than for something on it."""

import re

from onlydata.identity.text import word_set
from onlydata.identity.urls import UrlParts

# Codes that more often name a product (ai, ml, io, go, db, os, tv…) are left out.
_LOCALES = word_set("""
    ae ar at au be bg br ca ch cl cn co cs cz da de dk ee el en es et eu fi fr gb gr he hi hk hu ie
    il in it ja jp ko kr lt lu lv mx my nb nl no nz pe ph pl pt ro ru sa se sg sk sl sv th tr tw ua
    uk us vi vn za zh eng global intl international worldwide
""")
_LANGUAGE_AND_REGION = re.compile(r"([a-z]{2})[-_]([a-z]{2}|han[st])")
_INDEX_PAGES = word_set("index default home homepage main welcome overview")
_COMPANY_PAGES = word_set("""
    ir investor investors investorrelations corporate corp company ourcompany about aboutus
    whoweare careers career jobs
""")
_WWW = re.compile(r"^www\d?(?:\.|$)")
_PAGE_ENDING = re.compile(r"\.(?:s?html?|php|aspx?|jsp|cfm|page)$")
_LOCALE_QUERY = re.compile(r"(?:(?:lang|language|locale|hl|lng)=[\w-]*&?)*", re.I)
# Any other mailbox may be one person's, at an employer or an internet provider.
_COMPANY_MAILBOXES = word_set("info contact hello office sales support admin enquiries inquiries")


def is_root(parts: UrlParts, domain: str) -> bool:
    """Tell whether this is a home page or a page about the company itself."""
    is_bare = parts.path in ("", "/") and not (parts.query or parts.mailbox)
    if is_bare and parts.host.removeprefix("www.") == domain:
        return True
    subdomain = _WWW.sub("", parts.host.removesuffix(domain)).rstrip(".").replace("-", "")
    if parts.mailbox:
        return not subdomain and parts.mailbox in _COMPANY_MAILBOXES
    if subdomain and subdomain not in _COMPANY_PAGES:
        return False
    if not _LOCALE_QUERY.fullmatch(parts.query):
        return False
    return all(_is_root_segment(segment) for segment in parts.path.lower().split("/") if segment)


def _is_root_segment(segment: str) -> bool:
    segment = _PAGE_ENDING.sub("", segment)
    if locale := _LANGUAGE_AND_REGION.fullmatch(segment):
        return "en" in locale.groups() or (
            locale[1] in _LOCALES and (locale[2] in _LOCALES or locale[1] == "zh")
        )
    page = segment.replace("-", "").replace("_", "")
    return page in _LOCALES or page in _INDEX_PAGES or page in _COMPANY_PAGES
