"""Finding a quote, a name or a figure in a page's text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cached_property
from itertools import accumulate

from onlydata.identity.names import GENERIC_WORDS, core_words, name_words, shortenings
from onlydata.identity.text import visible_text

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys('"‘’‚‛“”„‟«»‹›′″`´ʼ', "'")
    | dict.fromkeys("‐‑‒–—―−", "-")
    | dict.fromkeys("™®©℠\ufe0f")
)
# Thai, Lao, Burmese, Khmer, Japanese and Chinese have no spaces, and Korean attaches particles.
_UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af"
_NUMBER = r"\d+(?:[.,]\d+)*"
_TOKEN = re.compile(rf"{_NUMBER}|[^\W\d{_UNSPACED}]+|\S")
_NAME_TOKEN = re.compile(rf"[^{_UNSPACED}]+|.")
# Neighbouring inline elements run together, as in `ContactAcme`.
_SEAM = re.compile(r"(?<=[a-z])(?=[A-Z])")
_DASHES = re.compile(r"-{2,}")
_POSSESSIVE = re.compile(r"['’](?=s\b)", re.I)
_FIGURE = re.compile(rf"({_NUMBER})(?:\s?(k|thousand|m|million|bn?|billion)\b)?", re.I)
_THOUSANDS = re.compile(r"(?<![\d.,])\d{1,3}(?:[ .,']\d{3})+(?!\d)")
# A page of one repeated letter would otherwise take quadratic time.
_MOST_OCCURRENCES = 10_000
_SCALES = {"k": 10**3, "t": 10**3, "m": 10**6, "b": 10**9}
_SPELT = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen
    fifteen sixteen seventeen eighteen nineteen twenty""".split()  # noqa: SIM905


class _Tokens:
    """Text without its spacing, and the places where its words began."""

    def __init__(self, tokens: Iterable[str]) -> None:
        parts = list(tokens)
        self.joined = "".join(parts)
        self.edges = set(accumulate(map(len, parts), initial=0))

    def ends_of(self, wanted: str) -> Iterator[int]:
        """Where each occurrence ends that starts with a word."""
        start = -1
        for _ in range(_MOST_OCCURRENCES if wanted else 0):
            if (start := self.joined.find(wanted, start + 1)) < 0:
                return
            if start in self.edges:
                yield start + len(wanted)


class Text:
    def __init__(self, text: str) -> None:
        self.plain = text

    def holds(self, quote: str) -> bool:
        """Spacing, case and typography aside. `5 shops` is not in `25 shops`, nor `2` in `25`."""
        wanted = squeezed(quote)
        cuts_no_number = not wanted[-1:].isdigit()
        return any(cuts_no_number or end in self._all.edges for end in self._all.ends_of(wanted))

    def names(self, name: str, *, loosely: bool = False) -> bool:
        """The legal form may be missing and, `loosely`, a closing word such as Labs or AI."""
        words = self._words
        return any(
            end in words.edges for form in _forms(name, loosely) for end in words.ends_of(form)
        )

    @cached_property
    def _all(self) -> _Tokens:
        return _Tokens(_tokens(self.plain))

    @cached_property
    def _words(self) -> _Tokens:
        words = name_words(_SEAM.sub(" ", _POSSESSIVE.sub(" ", self.plain)))
        return _Tokens(part for w in words if w != "and" for part in _NAME_TOKEN.findall(w))


def squeezed(quote: str) -> str:
    """The quote as it is looked for: also without quotation marks or dots around it."""
    return "".join(_tokens(quote)).strip("'.")


def figures(text: str) -> set[Decimal]:
    """Every number that the text can be read to state."""
    found = {Decimal(_SPELT.index(word)) for word in name_words(text) if word in _SPELT}
    found |= {Decimal(re.sub(r"\D", "", grouped)) for grouped in _THOUSANDS.findall(text)}
    for digits, scale in _FIGURE.findall(text):
        for reading in (digits.replace(",", ""), digits.replace(".", "").replace(",", ".")):
            if reading.count(".") <= 1 and ("," in digits or reading == digits):
                found |= {Decimal(reading), Decimal(reading) * _SCALES.get(scale[:1].lower(), 1)}
    return found


def _tokens(text: str) -> Iterator[str]:
    plain = unicodedata.normalize("NFKC", visible_text(text).translate(_TYPOGRAPHY))
    return map(str.casefold, _TOKEN.findall(_SEAM.sub(" ", _DASHES.sub("-", plain))))


def _forms(name: str, loosely: bool) -> Iterator[str]:
    words = core_words(name)
    for form in shortenings(words) if words else ():
        yield "".join(word for word in form if word != "and")
        if form[-1] in GENERIC_WORDS and not loosely:
            return
