"""People's names: whether a text is one, how it is shown, and whether two are the same."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Literal

from onlydata.identity.name_vocabulary import (
    CREDENTIALS,
    HONORIFICS,
    NEVER_IN_A_NAME,
    NOT_A_NAME_BY_THEMSELVES,
    formal_names,
)
from onlydata.identity.names import name_words
from onlydata.identity.text import CACHE_SIZE, visible_text

Verdict = Literal["same", "review", "different"]

SHORTEST, SHORTEST_CJK, LONGEST = 3, 2, 60
_LONGEST_TYPED = 200
_MOST_WORDS = 8
_GENERATIONS = {"jr": "Jr.", "jnr": "Jr.", "sr": "Sr.", "snr": "Sr."} | {
    numeral: numeral.upper() for numeral in ("ii", "iii", "iv")
}
# Credentials that are also surnames. Without a comma they go only in capitals or with dots.
_ALSO_NAMES = frozenset({"mba", "ma", "ba", "do", "pe", "ms", "md", "jd", "od", "pa", "ca", "sri"})
_ASIDE = re.compile(r"[(\[][^()\[\]]*[)\]]|(?<!\S)[\"“][^\"“”]*[\"”]")
_CJK = re.compile(
    r"[\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0003ffff]"
)
_PUNCTUATION = frozenset(" .'’‘`ʼ-‐‑–·・\u200c\u200d")
_EMOJI_PART = re.compile(r"[\ufe0f\U0001f3fb-\U0001f3ff]")
_WEB_ADDRESS = re.compile(r"\w{2}\.(?:com|org|net|io|ai|co|example)\b")


@dataclass(frozen=True, slots=True)
class PersonName:
    # In speaking order, without honorifics and credentials.
    shown: str
    words: tuple[str, ...]
    generation: str | None

    @property
    def key(self) -> str:
        """Equal for two names just when they are the same."""
        return "".join(self.words) + (f" {self.generation}" if self.generation else "")

    @property
    def is_full(self) -> bool:
        """Whether it tells colleagues apart, as `Mike` and `Mike T.` do not."""
        return sum(len(word) > 1 for word in self.words) > 1 or bool(_CJK.search(self.shown))

    @property
    def namesake_keys(self) -> set[str]:
        """Two names that are the same, or worth a review, share one of these."""
        whole = [word for word in self.words if len(word) > 1]
        pairs = {
            given + family
            for first, family in combinations(whole, 2)
            for given in formal_names(first)
        }
        return {"".join(self.words), *pairs}


@lru_cache(CACHE_SIZE)
def parse_person_name(text: str) -> PersonName | None:
    """Return None unless the text could be one human's name."""
    if len(text) > _LONGEST_TYPED:
        return None
    # Symbols are the emoji and trade marks with which people decorate their names.
    plain = "".join(
        " " if unicodedata.category(char) == "So" or _EMOJI_PART.match(char) else char
        for char in _ASIDE.sub(" ", visible_text(text)).replace("，", ",")
    )
    tokens, generation = _name_tokens(visible_text(plain))
    bare = " ".join(tokens)
    words = tuple(name_words(bare))
    shown = f"{bare} {generation}" if generation else bare
    return PersonName(shown, words, generation) if _is_human(shown, words) else None


def compare_names(left: PersonName, right: PersonName) -> Verdict:
    if left.key == right.key:
        return "same"
    if left.generation and right.generation and left.generation != right.generation:
        return "different"
    shorter, longer = sorted((left.words, right.words), key=len)
    if "".join(shorter) == "".join(longer):
        return "review"
    is_alike = not left.namesake_keys.isdisjoint(right.namesake_keys)
    return "review" if is_alike and _fits_into(shorter, longer) else "different"


def abridges(left: PersonName, right: PersonName) -> bool:
    """Whether one could be short for the other, as `D. Quill` for `Dana Quillfeather`."""
    if left.generation and right.generation and left.generation != right.generation:
        return False
    shorter, longer = sorted((left.words, right.words), key=len)
    return left.key == right.key or all(
        any(_may_be(word, o) or o.startswith(word) or word.startswith(o) for o in longer)
        for word in shorter
    )


def _name_tokens(text: str) -> tuple[list[str], str | None]:
    parts = [part.split() for part in text.split(",") if part.strip()]
    generation = None
    kept: list[list[str]] = []
    for position, tokens in enumerate(parts):
        # In `Harrowgate, Tom` the part after a lone surname is a name, whatever it spells.
        follows_name = sum(map(len, kept)) > 1 or bool(kept and _CJK.search(kept[0][0]))
        least = 0 if follows_name else 1 if position else 2
        while tokens:
            last = _bare(tokens[-1])
            if last in _GENERATIONS and (position or len(tokens) > least):
                generation = _GENERATIONS[last]
            elif len(tokens) <= least or not _is_credential(tokens[-1], follows_name, text):
                break
            tokens.pop()
        while len(tokens) > 1 and _bare(tokens[0]) in HONORIFICS:
            tokens.pop(0)
        if tokens:
            kept.append(tokens)
    if len(kept) > 2:
        return [], None
    return [token for tokens in reversed(kept) for token in tokens], generation


def _bare(token: str) -> str:
    return token.replace(".", "").lower()


def _is_credential(token: str, after_comma: bool, whole: str) -> bool:
    bare = _bare(token)
    in_capitals = token.isupper() and not whole.isupper()
    if after_comma:
        # There are too many to list, and all are short and in capitals.
        is_short = 1 < len(bare) <= 6 and token.isascii()
        return bare in CREDENTIALS or bare in _ALSO_NAMES or (in_capitals and is_short)
    return bare in CREDENTIALS or (bare in _ALSO_NAMES and (in_capitals or "." in token[:-1]))


def _is_human(shown: str, words: Sequence[str]) -> bool:
    shortest = SHORTEST_CJK if _CJK.search(shown) else SHORTEST
    return (
        shortest <= len(shown) <= LONGEST
        and 0 < len(words) <= _MOST_WORDS
        and all(char in _PUNCTUATION or unicodedata.category(char)[0] in "LM" for char in shown)
        and any(len(word) > 1 or _CJK.match(word) for word in words)
        and NEVER_IN_A_NAME.isdisjoint(words)
        and not (words[-1] in CREDENTIALS and CREDENTIALS.union(_ALSO_NAMES).issuperset(words))
        and not NOT_A_NAME_BY_THEMSELVES.issuperset(words)
        and not _WEB_ADDRESS.search(shown)
    )


def _fits_into(shorter: Sequence[str], longer: Sequence[str]) -> bool:
    """Whether the longer name has each word of the shorter in order, as it is or abridged."""
    remaining = iter(longer)
    return all(any(_may_be(word, other) for other in remaining) for word in shorter)


def _may_be(word: str, other: str) -> bool:
    return word == other[0] or other == word[0] or bool(formal_names(word) & formal_names(other))
