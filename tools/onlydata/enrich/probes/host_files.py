"""Asking one host for files, and telling a real one from whatever it answers to any path."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urljoin

from onlydata.enrich.probes.agent_files import is_markup
from onlydata.outside.bodies import gunzip
from onlydata.outside.pages import decoy_url, is_html, is_soft_404
from onlydata.outside.web import Fetcher, FetchError, Page

FILE_SECONDS = 10.0
START_BYTES = 256 * 2**10
WHOLE_BYTES = 8 * 2**20
_MISSING = (400, 404, 405, 406, 410)
_GZIP = b"\x1f\x8b"
_SITEMAP_START = 4096

Check = Callable[[str], object]


@dataclass(frozen=True, slots=True)
class Finding:
    status: Literal["present", "absent", "unknown"]
    url: str | None = None
    note: str | None = None


ABSENT = Finding("absent")


def best_of(findings: Iterable[Finding]) -> Finding:
    """The first that is present, reading no further. Failing that, unknown goes before absent."""
    best = ABSENT
    for finding in findings:
        if finding.status == "present":
            return finding
        if best.status == "absent" and finding.status == "unknown":
            best = finding
    return best


class Host:
    """Safe to share between threads. After `deadline`, every file is unknown."""

    def __init__(self, fetcher: Fetcher, url: str, deadline: float) -> None:
        self.url = url
        self._fetcher, self._deadline = fetcher, deadline
        decoy = self._fetch(decoy_url(url))
        self._decoy = decoy if isinstance(decoy, Page) else None
        self.fault = decoy if isinstance(decoy, FetchError) else None

    def look(self, link: str, is_real: Check, base: str | None = None) -> tuple[Finding, str]:
        """Return the finding and, if the file is present, its text."""
        try:
            url = urljoin(base or self.url, link.strip())
        except ValueError:
            return ABSENT, ""  # The site's own link is malformed.
        # With sorted keys, an OpenAPI file says what it is only after megabytes of components.
        for size in (START_BYTES, WHOLE_BYTES):
            page = self._answer(url, size=size)
            if isinstance(page, Finding):
                return page, ""
            text = _unpacked(page).text
            if is_real(text):
                break
            if not page.is_truncated or is_markup(text):
                return ABSENT, ""
        else:
            return Finding("unknown", page.url, "It is too long to judge"), ""
        # The content checks refuse HTML, so only another kind of decoy needs comparing.
        decoy = self._decoy if self._decoy and not is_html(self._decoy) else None
        return (ABSENT, "") if is_soft_404(page, decoy) else (Finding("present", page.url), text)

    def first(self, links: Iterable[str], is_real: Check, base: str | None = None) -> Finding:
        return best_of(self.look(link, is_real, base)[0] for link in links)

    def negotiates(self, media_type: str, is_real: Check) -> Finding:
        page = self._answer(self.url, media_type)
        if isinstance(page, Finding):
            return page
        decoy = self._decoy
        is_for_any_path = decoy and decoy.ok and decoy.media_type == media_type
        if page.media_type == media_type and is_real(page.text) and not is_for_any_path:
            return Finding("present", page.url)
        return ABSENT

    def says_missing(self, status: int) -> bool:
        """Some servers say "not found" with a 403 or a 500."""
        return status in _MISSING or (self._decoy is not None and status == self._decoy.status)

    def _answer(self, url: str, accept: str = "*/*", size: int = START_BYTES) -> Page | Finding:
        page = self._fetch(url, accept, size)
        if isinstance(page, FetchError):
            return ABSENT if page.is_certain else Finding("unknown", page.url, page.cause)
        if page.ok:
            return page
        if self.says_missing(page.status):
            return ABSENT
        return Finding("unknown", page.url, f"It answers {page.status}")

    def _fetch(self, url: str, accept: str = "*/*", size: int = START_BYTES) -> Page | FetchError:
        try:
            return self._fetcher.get(
                url,
                headers={"Accept": accept},
                max_bytes=size,
                truncate=True,
                timeout=min(FILE_SECONDS, self._deadline - time.monotonic()),
            )
        except FetchError as fault:
            return fault


def _unpacked(page: Page) -> Page:
    """A sitemap may be a gzip file. Its root element is all that we need."""
    if not page.body.startswith(_GZIP):
        return page
    try:
        return replace(page, body=gunzip(page.body, _SITEMAP_START))
    except FetchError:
        return replace(page, body=b"")
