"""How far two names agree, word by word."""

from enum import IntEnum
from typing import NamedTuple

from onlydata.matching.cards import Card
from onlydata.matching.spelling import dice, is_mistyped, is_short_for
from onlydata.matching.vocabulary import DEPARTMENT_WORDS, FILLER_WORDS

SIMILAR_DICE = 0.7
_MOST_JOINED = 3


class Names(IntEnum):
    DIFFERENT = 0
    UNKNOWN = 1
    # They share a word, and each has words of its own.
    OVERLAP = 2
    # One is the other and more: `Mercy Hospital Pharmacy`.
    LONGER = 3
    # One is the other after a prefix, such as its operator's name: `City Schools Hayt`.
    PREFIXED = 4
    # Every word is explained: a slip, a short form, a filler, the other's town or street.
    VARIANT = 5
    SAME = 6


class NameFit(NamedTuple):
    level: Names
    dice: float = 1.0
    unexplained: tuple[str, ...] = ()


_SAME, _UNKNOWN = NameFit(Names.SAME), NameFit(Names.UNKNOWN, 0.0)


def name_fit(a: Card, b: Card) -> NameFit:
    if a.name is None or b.name is None:
        return _UNKNOWN
    fit = _SAME if a.name == b.name and not _other_endings(a, b) else _word_fit(a, b)
    if fit.level >= Names.PREFIXED and a.notes != b.notes and (notes := _telling_notes(a, b)):
        return NameFit(Names.LONGER, fit.dice, notes)
    return fit


def _other_endings(a: Card, b: Card) -> bool:
    """`Acme Labs` and `Acme Software` have one key, but only a shared site makes them one name."""
    return (
        len(a.words) == len(b.words) > 1
        and a.words[-1] != b.words[-1]
        and not (a.site and a.site == b.site)
    )


def _telling_notes(a: Card, b: Card) -> tuple[str, ...]:
    """A note in brackets counts if it names a department, or if the other has another note."""
    a_own = [word for word in a.notes if word not in b.notes and word not in b.words]
    b_own = [word for word in b.notes if word not in a.notes and word not in a.words]
    if (a_own and b_own) or not DEPARTMENT_WORDS.isdisjoint(a_own + b_own):
        return tuple(a_own + b_own)
    return ()


def _word_fit(a: Card, b: Card) -> NameFit:
    a_text, b_text = "".join(a.words), "".join(b.words)
    if not a_text or not b_text:
        return NameFit(Names.DIFFERENT, 0.0)
    if a_text == b_text and a_text.isalpha():
        return _SAME
    likeness = dice(a_text, b_text)
    a_left, b_left = _unmatched(a.words, b.words + b.notes), _unmatched(b.words, a.words + a.notes)
    a_left, b_left = _without_initials(a_left, b_left)
    b_left, a_left = _without_initials(b_left, a_left)
    places = _place_words(a) | _place_words(b)
    if not any(w not in a_left and w not in FILLER_WORDS and w not in places for w in a.words):
        if not a_left and not b_left:
            return NameFit(Names.VARIANT, likeness)
        # Scripts without spaces make one word of a whole name.
        within = not a_text.isascii() and (a_text in b_text or b_text in a_text)
        within |= not a_left or not b_left
        level = Names.OVERLAP if likeness >= SIMILAR_DICE else Names.DIFFERENT
        return NameFit(Names.LONGER if within else level, likeness, (*a_left, *b_left))
    a_own, b_own = _unexplained(a_left, b, places), _unexplained(b_left, a, places)
    if a_own and b_own:
        return NameFit(Names.OVERLAP, likeness, (*a_own, *b_own))
    if not a_own and not b_own:
        a_kind, b_kind = set(a_left) - places, set(b_left) - places
        if a_kind and b_kind:  # `Plaza Hotel` and `Plaza Restaurant`
            return NameFit(Names.LONGER, likeness, (*a_left, *b_left))
        return NameFit(Names.VARIANT, likeness)
    own, longer = (a_own, a) if a_own else (b_own, b)
    is_prefix = (
        longer.words[0] in (a_left if a_own else b_left)
        and DEPARTMENT_WORDS.isdisjoint(own)
        and all(word.isalpha() for word in own)
    )
    return NameFit(Names.PREFIXED if is_prefix else Names.LONGER, likeness, tuple(own))


def _unexplained(words: list[str], other: Card, places: set[str]) -> list[str]:
    """The words that are no filler, and that the other's place and web address do not hold."""
    host, _, path = (other.url or "").lower().partition("/")
    return [
        word
        for word in words
        if word not in FILLER_WORDS
        and word not in places
        and not (
            len(word) > 3 and (word in host or (word in path and word not in DEPARTMENT_WORDS))
        )
    ]


def _unmatched(words: tuple[str, ...], others: tuple[str, ...]) -> list[str]:
    left = [word for word in dict.fromkeys(words) if word not in others]
    spare = [word for word in others if word not in words]
    if not left or not spare:
        return left
    joined = _joinings(others)
    split = {part for whole, parts in _joinings(words).items() if whole in spare for part in parts}
    return [
        word
        for word in left
        if word not in joined and word not in split and not any(_alike(word, o) for o in spare)
    ]


def _joinings(words: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """`court house` may be `courthouse`, but `4 1` is not `41`."""
    runs = (
        words[start:end]
        for start in range(len(words) - 1)
        for end in range(start + 2, min(start + _MOST_JOINED, len(words)) + 1)
    )
    return {"".join(run): run for run in runs if not (run[0].isdigit() and run[1][0].isdigit())}


def _alike(a: str, b: str) -> bool:
    return a[0] == b[0] and (is_mistyped(a, b) or is_short_for(a, b) or is_short_for(b, a))


def _without_initials(short: list[str], long: list[str]) -> tuple[list[str], list[str]]:
    """Take out a word that is the initials of a run of the other's words, and that run."""
    initials = "".join([word[0] for word in long])
    for word in short:
        if len(word) > 2 and (start := initials.find(word)) >= 0:
            return [w for w in short if w != word], long[:start] + long[start + len(word) :]
    return short, long


def _place_words(card: Card) -> set[str]:
    words = set(card.city.split()) if card.city else set()
    if card.street:
        words.update(card.street.words, card.street.numbers[:1])
    if card.state:
        words.add(card.state)
    return words
