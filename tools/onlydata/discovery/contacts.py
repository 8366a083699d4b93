"""Keeping a person's email addresses and phone numbers out of what is stored."""

import re
from collections.abc import Collection, Mapping
from typing import Any

WITHHELD = "[withheld]"
_CONTACT = re.compile(
    r"(?P<url>(?<![\w.@/-])(?:https?://|[\w.-]+\.[a-z]{2,}/)[^\s@]*(?!\S))"
    r"|(?<![\w.+%-])[\w.+%-]+(?:'[\w.+%-]+)?(?:@|\s?[(\[]at[)\]]\s?)[\w-]+(?:\.[\w-]+)*"
    r"|(?<![\d$€£])(?:\+\s?)?\(?\d(?:[\s().‐-―-]{0,3}\d){8,14}(?!\d)"
    r"|(?<![\d$€£-])\d{3}[.-]\d{4}(?![\d-])",
    re.I,
)
_CONTACT_KEY = re.compile(r"e-?mail|phone|mobile|whatsapp|^(?:mail|tel|cell|fax)$", re.I)


def is_contact_key(key: str) -> bool:
    return _CONTACT_KEY.search(key) is not None


def withhold(text: str, keep: Collection[str] = ()) -> str:
    """Replace every address and number but those in `keep`."""
    kept = set(map(_bare, keep))
    return _CONTACT.sub(
        lambda found: found[0] if found["url"] or _bare(found[0]) in kept else WITHHELD, text
    )


def withhold_all(value: Any) -> Any:
    """As `withhold`, through JSON data of any shape."""
    match value:
        case Mapping():
            return {
                withhold(str(key)): withhold_all(each)
                for key, each in value.items()
                if not is_contact_key(str(key))
            }
        case list() | tuple():
            return [withhold_all(each) for each in value]
        case str():
            return withhold(value)
        case _:
            return value


def _bare(contact: str) -> str:
    return re.sub(r"\W", "", contact.casefold().removeprefix("mailto:"))
