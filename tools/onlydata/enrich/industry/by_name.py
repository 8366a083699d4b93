"""From a source's word for a kind of business, however it is typed, to a business type."""

import re
from functools import cache

from onlydata.enrich.industry.table import BusinessType, business_types
from onlydata.identity.names import name_words
from onlydata.identity.text import word_set

_MOST_LETTERS = 200
_SEPARATOR = re.compile(r"[,;|/\n]")
# OpenStreetMap writes `amenity=dentist`, and schema.org `RealEstateAgent`.
_TAG = re.compile(r"^\s*\w+=")
_HUMP = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_PLURAL = re.compile(r"(?<=\w{3})(?:(?<=ss|ch|sh)es|(?<!s)s)$")
# Map providers list these beside the real type.
_SAYS_NOTHING = ("point of interest", "establishment", "health", "food", "store", "finance")
_CLOSING_FILLERS = word_set("company firm business")
# A `roofing service` does roofing, but a `restaurant service` is no restaurant.
_AFTER_AN_ACTIVITY = word_set("service contractor office")
_ACTIVITY_ENDINGS = ("ing", "tion", "ment", "graphy", "care", "hvac")
# Whatever stands before these, the kind is the same. That is not so of `bank`, `bar` or `farm`.
_HEADS = word_set("restaurant dentist attorney lawyer physician church museum hotel")


def type_named(text: str) -> BusinessType | None:
    """Return the type that the text names. Of several, the first is the main one."""
    if len(text) > _MOST_LETTERS:
        return None
    parts = [
        part
        for part in _SEPARATOR.split(text)
        if (words := name_words(part)) and " ".join(words) not in _SAYS_NOTHING
    ]
    whole = _by_key().get("".join(_words(text)))
    return whole or (_one_named(parts[0]) if parts else None)


def _one_named(text: str) -> BusinessType | None:
    words = _words(text)
    if found := _by_key().get("".join(words)):
        return found
    rest, last = "".join(words[:-1]), "".join(words[-1:])
    if last in _CLOSING_FILLERS or (
        last in _AFTER_AN_ACTIVITY and rest.endswith(_ACTIVITY_ENDINGS)
    ):
        return _by_key().get(rest)
    return _by_key()[last] if last in _HEADS else None


def _words(text: str) -> list[str]:
    words = name_words(_HUMP.sub(" ", _TAG.sub("", text)))
    return [_singular(word) for word in words if word != "and"]


def _singular(word: str) -> str:
    return word[:-3] + "y" if word.endswith("ies") else _PLURAL.sub("", word)


@cache
def _by_key() -> dict[str, BusinessType]:
    return {
        "".join(_words(name)): kind
        for kind in business_types()
        for name in (kind.name, *kind.other_names)
    }
