"""Which entities a text finds, and which of them fit it best."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from onlydata.graph.selection import Selection
from onlydata.graph.spelling import any_name_matches, close_words, known_words, lexeme
from onlydata.identity.domains import domain_label
from onlydata.identity.names import (
    SEARCH_WORD_BYTES,
    core_words,
    name_key,
    name_words,
    search_words,
    shortenings,
)
from onlydata.identity.sites import parse_site
from onlydata.identity.slugs import slug_base
from onlydata.identity.text import cut_to_bytes
from onlydata.store.database import Connection

# So many names and so many descriptions are ranked, which bounds the cost of a common word.
RANKED = 300
_PREFIX_FROM_BYTES = 3
_MOST_WORDS_RESPELT = 5
_NEAR_NAME = 80
# Every page must rank the same first rows.
_REPEATABLE_SCANS = (
    "SET LOCAL max_parallel_workers_per_gather = 0; SET LOCAL synchronize_seqscans = off"
)

# Kinds of fit, best first. Within a kind, the likeness of name and text (0 to 100) decides.
_REF, _EXACT, _SAME_KEY, _WORDS, _PREFIXES, _NEAR, _DESCRIBED, _LOOSE = range(1600, 0, -200)


@dataclass(frozen=True)
class TextMatch:
    text: str
    # A tsquery on `name_words`.
    names: str
    # What the text names as an id, slug, domain or URL.
    ref_ids: Sequence[int] = ()
    is_respelt: bool = False

    def in_name(self, selection: Selection) -> str:
        # The subquery hides the words from the planner, which would scan the table for common ones.
        return f"b.name_words @@ (SELECT {selection.bind(self.names, 'tsquery')})"

    def in_description(self, selection: Selection) -> str:
        words = f"(SELECT plainto_tsquery('english', {selection.bind(self.text)}))"
        return f"(b.description IS NOT NULL AND to_tsvector('english', b.description) @@ {words})"

    def is_ref(self, selection: Selection) -> str:
        return selection.among(self.ref_ids)

    def anywhere(self, selection: Selection) -> str:
        ways = (self.is_ref, self.in_name, self.in_description)
        return f"({' OR '.join(way(selection) for way in ways)})"


class Hit(NamedTuple):
    """Sorts best first."""

    cost: int
    id: int


class Ranking(NamedTuple):
    hits: list[Hit]
    is_complete: bool


def read_text(conn: Connection, text: str, ref_ids: Sequence[int] = ()) -> TextMatch:
    """Decide what a text looks for. Only if no name holds its words is it taken to be misspelt."""
    words = name_words(text)
    match = TextMatch(text, _as_typed(words, prefixes=True), ref_ids)
    if not words or ref_ids or any_name_matches(conn, _as_typed(words, prefixes=False)):
        return match
    site = None if " " in text else parse_site(text)
    core = core_words(domain_label(site.domain) if site and site.domain else text) or tuple(words)
    needed = [_cut(word) for word in shortenings(core)[-1] if word != "and"] or words
    if needed != words:
        match = replace(match, names=f"{match.names} | {_as_typed(needed, prefixes=True)}")
        if any_name_matches(conn, _as_typed(needed, prefixes=False)):
            return match
    respelt = _respelt(conn, needed)
    return replace(match, names=f"{match.names} | {respelt}", is_respelt=True) if respelt else match


def rank(selection: Selection, match: TextMatch) -> Ranking:
    """Rank the matches or, of a great many, a part that holds the names that start as the text."""
    selection.conn.execute(_REPEATABLE_SCANS)
    # The slug's base is the one indexed column that sorts as names do.
    leading = f"""
        b.id = ANY(ARRAY(
            SELECT id FROM od_businesses WHERE slug_base >= {selection.bind(slug_base(match.text))}
            ORDER BY slug_base, id LIMIT {RANKED}))
    """
    named = _first(selection, f"{match.is_ref(selection)} OR {match.in_name(selection)}")
    described = _first(selection, match.in_description(selection))
    is_complete = len(named) < RANKED and len(described) < RANKED
    if len(named) == RANKED:
        named |= _first(selection, match.is_ref(selection))
        # Written so that the words are checked on these few rows, and not looked up again.
        named |= _first(selection, f"{leading} AND ({match.in_name(selection)}) IS TRUE")
    fit = _Fit(match)
    hits = [
        Hit(-fit.score(number, name, domain, is_described=number in described), number)
        for number, (name, domain) in (named | described).items()
    ]
    return Ranking(sorted(hits), is_complete)


def names_alike(conn: Connection, text: str) -> list[int]:
    """Return the entities that a text finds, best first."""
    return [hit.id for hit in rank(Selection(conn), read_text(conn, printable(text))).hits]


def printable(text: str) -> str:
    return " ".join("".join(char if char.isprintable() else " " for char in text).split())


class _Fit:
    def __init__(self, match: TextMatch) -> None:
        self._match = match
        self._words = name_words(match.text)
        self._joined = "".join(self._words)
        self._key = name_key(match.text)

    def score(self, number: int, name: str, domain: str | None, *, is_described: bool) -> int:
        from rapidfuzz.fuzz import ratio

        words = name_words(name)
        likeness = round(ratio(self._joined, "".join(words)))
        if number in self._match.ref_ids:
            return _REF + likeness
        if "".join(words) == self._joined:
            return _EXACT + likeness
        key = name_key(name)
        if key == self._key:
            return _SAME_KEY + likeness
        known = search_words(name, domain)
        if self._joined in known or set(self._words) <= set(known):
            return _WORDS + likeness
        if all(any(word.startswith(start) for word in known) for start in self._words):
            return _PREFIXES + likeness
        likeness = max(likeness, round(ratio(self._key, key)) - 1)
        if likeness >= _NEAR_NAME:
            return _NEAR + likeness
        return (_DESCRIBED if is_described else _LOOSE) + likeness


def _first(selection: Selection, condition: str) -> dict[int, tuple[str, str | None]]:
    rows = selection.rows(
        f"""
        WITH found AS MATERIALIZED (
            SELECT b.id, b.name, b.domain FROM od_businesses b
            WHERE {selection.where} AND ({condition}))
        SELECT * FROM found LIMIT {RANKED}
        """
    )
    return {number: (name, domain) for number, name, domain in rows}


def _as_typed(words: Sequence[str], *, prefixes: bool) -> str:
    """Match the names that hold every word, or the words run together."""
    if not words:
        return ""
    each = " & ".join(_term(word, prefixes=prefixes) for word in words)
    return each if len(words) == 1 else f"{each} | {_term(''.join(words), prefixes=prefixes)}"


def _term(word: str, *, prefixes: bool) -> str:
    is_prefix = prefixes and len(word.encode()) >= _PREFIX_FROM_BYTES
    return lexeme(_cut(word)) + (":*" if is_prefix else "")


def _cut(word: str) -> str:
    return cut_to_bytes(word, SEARCH_WORD_BYTES)


def _respelt(conn: Connection, words: Sequence[str]) -> str | None:
    """Return a tsquery for other spellings that finds some name. Unknown words are tried first."""
    if len(words) > _MOST_WORDS_RESPELT:
        return None
    known = set(known_words(conn, words))
    others: dict[str, list[str]] = {}
    for suspects in (set(words) - known, known):
        others |= {word: close_words(conn, word) for word in suspects}
        if any(others[word] for word in suspects):
            choices = ([_term(w, prefixes=True), *map(lexeme, others.get(w, []))] for w in words)
            tsquery = " & ".join(f"({' | '.join(choice)})" for choice in choices)
            if any_name_matches(conn, tsquery):
                return tsquery
    joined = close_words(conn, "".join(words)) if len(words) > 1 else []
    return " | ".join(map(lexeme, joined)) or None
