"""Whether a value stands on the pages that were fetched about an entity."""

import re
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import cached_property
from urllib.parse import unquote

from onlydata.discovery.visits import Visit
from onlydata.discovery.wording import Text, figures
from onlydata.identity.addresses import place_key, state_words
from onlydata.identity.names import name_words
from onlydata.identity.sites import parse_site
from onlydata.identity.text import word_set

_DIALLED = re.compile(r"\+?\d[\d ().\-/‐-―]*")
_NOT_DIALLED = re.compile(r"\(0\)|\D")
_INTERNATIONAL = re.compile(r"\+|00|1\D*\d{3}\D*\d{3}\D*\d{4}\D*$")
_SHORTEST_NATIONAL = 8
_UNITS = word_set("suite ste unit apt apartment")
_JOINING_WORDS = word_set("and of the for at in")
_DOTTED = re.compile(r"(?<=\b[A-Za-z])\.(?=[A-Za-z]\b)")
_COUNTRIES = (
    ("US", "USA", "United States", "United States of America"),
    ("UK", "GB", "United Kingdom"),
)


class PageFacts:
    """Their visible text, their `tel:` and `mailto:` links, and their JSON-LD."""

    def __init__(self, pages: Sequence[Visit]) -> None:
        self.pages = pages

    @cached_property
    def text(self) -> Text:
        return Text("\n".join(line for page in self.pages for line in _lines(page)))

    @cached_property
    def figures(self) -> set[Decimal]:
        return figures(self.text.plain)

    def has_phone(self, phone: str) -> bool:
        """A country code may be added to what the page gives, but no other digit."""
        shown = [_digits(run) for run in _DIALLED.findall(self.text.plain)]
        numbers = _DIALLED.findall(phone)
        return bool(numbers) and all(
            any(form in digits for form in _phone_forms(number) for digits in shown)
            for number in numbers
        )

    def has_address(self, address: str) -> bool:
        return all(self.has_place(part) for part in re.split(r"[,\n]", address) if part.strip())

    def has_place(self, place: str) -> bool:
        """`N. Main Street` is `North Main St`, and `Idaho` is `ID`."""
        place = _DOTTED.sub("", place).strip(" .")
        key = place_key(place) or ""
        if state := " ".join(word for word in state_words(key) if word != key):
            return self._has_code(key) or f" {state} " in self._words
        country = next((names for names in _COUNTRIES if key in map(place_key, names)), [place])
        return any(map(self._has_spelling, country))

    def has_words(self, text: str) -> bool:
        """In any order, and `CEO` for `Chief Executive Officer` or the other way round."""
        parts = map(_significant, re.split(r"[,;/|&]|\band\b", _DOTTED.sub("", text)))
        return self._has_unspaced(text) or all(
            self._vocabulary.issuperset(words)
            or (len(words) > 1 and _is_capitalised(_initials(words), self.text.plain))
            or (len(words) == 1 and _is_spelt_out(words[0], self.text.plain))
            for words in parts
        )

    def has_domain(self, domain: str) -> bool:
        """A page is on it, links to it or writes it."""
        urls = [url for page in self.pages for url in (page.url, *_links(page))]
        is_written = re.search(rf"(?<![\w-]){re.escape(domain)}\b", self.text.plain, re.I)
        return bool(is_written) or any(
            site and site.domain == domain for site in map(parse_site, urls)
        )

    def _has_spelling(self, place: str) -> bool:
        if len(place) == 2 and place.isascii() and place.isalpha():
            return self._has_code(place)
        return _address_words(place) in self._addresses or self._has_unspaced(place)

    def _has_code(self, code: str) -> bool:
        """OR, IN and US are also words, so a code counts only where an address has it."""
        pattern = r", ?{0}\b|\b{0},? \d{{4}}|^{0}$".format(code.upper())
        return bool(re.search(pattern, _DOTTED.sub("", self.text.plain), re.M))

    def _has_unspaced(self, text: str) -> bool:
        """Scripts such as Japanese do not part their words."""
        return not text.isascii() and self.text.holds(text)

    @cached_property
    def _words(self) -> str:
        return f" {' '.join(name_words(self.text.plain))} "

    @cached_property
    def _addresses(self) -> str:
        return _address_words(self.text.plain)

    @cached_property
    def _vocabulary(self) -> set[str]:
        """`Co-Founder` is also `Cofounder`."""
        plain = _DOTTED.sub("", self.text.plain)
        words = name_words(plain)
        return {*words, *name_words(plain.replace("-", "")), *map(str.__add__, words, words[1:])}


def _lines(page: Visit) -> Iterator[str]:
    yield page.text.plain
    yield from (unquote(url) for url in _links(page) if url.lower().startswith(("tel:", "mailto:")))
    pending: list[object] = list(reversed(page.document.json_ld))
    while pending:
        item = pending.pop()
        if isinstance(item, dict | list):
            pending.extend(reversed(list(item.values()) if isinstance(item, dict) else item))
        elif item is not None:
            yield str(item)


def _links(page: Visit) -> list[str]:
    return [link.url for link in page.document.links]


def _digits(number: str) -> str:
    return _NOT_DIALLED.sub("", number)


def _phone_forms(number: str) -> Iterator[str]:
    digits = _digits(number)
    yield (digits := digits.lstrip("0") or digits)
    if _INTERNATIONAL.match(number):
        longest_code = 1 if digits.startswith("1") else 3
        shorter = (digits[length:] for length in range(1, longest_code + 1))
        yield from (national for national in shorter if len(national) >= _SHORTEST_NATIONAL)


def _address_words(text: str) -> str:
    words = name_words(_DOTTED.sub("", text))
    return f" {' '.join(place_key(word) or word for word in words if word not in _UNITS)} "


def _significant(text: str) -> list[str]:
    return [word for word in name_words(text.replace("-", "")) if word not in _JOINING_WORDS]


def _initials(words: list[str]) -> str:
    return "".join(word[0] for word in words)


def _is_capitalised(initials: str, text: str) -> bool:
    return re.search(rf"\b{re.escape(initials.upper())}\b", text) is not None


def _is_spelt_out(initials: str, text: str) -> bool:
    pattern = " ".join(rf"{re.escape(letter)}[a-z]+" for letter in initials.upper())
    return len(initials) > 1 and re.search(rf"\b{pattern}", text) is not None
