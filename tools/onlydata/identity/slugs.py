"""Readable, repeatable slugs."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import count

from slugify import slugify

from onlydata.identity.domains import domain_label
from onlydata.identity.names import name_words
from onlydata.identity.text import CACHE_SIZE

MAX_SLUG_LENGTH = 80

_PLAIN = re.compile(r"[a-z0-9-]*")


@lru_cache(CACHE_SIZE)
def slug_base(name: str) -> str:
    """Slugify a name. With no `_` and no `.`, the result is never taken for an id or a domain."""
    return _slugified(name) or "unnamed"


def slug_candidates(
    base: str, *, domain: str | None, city: str | None, state: str | None
) -> Iterator[str]:
    """Yield slugs without end, best first: the base, then with its place, its domain, a number."""
    yield base
    suffixes = [_slugified(city or ""), _slugified(f"{city or ''} {state or ''}")]
    if domain:
        label, ending = _slugified(domain_label(domain)), _slugified(domain.partition(".")[2])
        repeats_name = label.replace("-", "") in base.replace("-", "")
        suffixes += [ending] if repeats_name else [label, f"{label}-{ending}"]
    for suffix in dict.fromkeys(suffixes):
        if suffix and not base.endswith(f"-{suffix}"):
            yield f"{base}-{suffix}"
    for number in count(2):
        yield f"{base}-{number}"


def _slugified(text: str) -> str:
    slug = "-".join(name_words(text)).replace("+", "-plus").replace("#", "-sharp")
    if len(slug) <= MAX_SLUG_LENGTH and _PLAIN.fullmatch(slug):
        return slug
    return slugify(slug, max_length=MAX_SLUG_LENGTH, word_boundary=True, save_order=True)
