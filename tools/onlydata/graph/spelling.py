"""Finding the words in the graph's names that a mistyped word may stand for."""

from collections.abc import Iterable
from string import ascii_lowercase

from onlydata.graph.entities import TABLES
from onlydata.graph.ids import Kind
from onlydata.store.database import Connection

# By a word's length: swapped letters, then any one slip, then two slips.
_SWAP_FROM, _ONE_SLIP_FROM, _TWO_SLIPS_FROM = 3, 4, 8
_LONGEST = 24
_STEM_LETTERS = 4
_STEM_ROWS = 1000
_GREEK = "αβγδεζηθικλμνξοπρστυφχψω"
_CYRILLIC = "абвгдеёжзийклмнопрстуфхцчшщъыьэюяєії"

# Materialised, so that the planner uses the index instead of hoping for an early row.
_KNOWN = """
    SELECT n FROM unnest(%s::tsquery[]) WITH ORDINALITY wanted (words, n)
    WHERE EXISTS (
        WITH named AS MATERIALIZED (SELECT FROM {table} WHERE name_words @@ words)
        SELECT FROM named)
"""
_WORDS_NEAR = """
    WITH named AS MATERIALIZED (
        SELECT name_words FROM {table} WHERE name_words @@ (SELECT %(prefix)s::tsquery))
    SELECT DISTINCT word
    FROM (SELECT name_words FROM named LIMIT %(rows)s) few,
        unnest(tsvector_to_array(name_words)) word
    WHERE starts_with(word, %(stem)s)
"""


def lexeme(word: str) -> str:
    """Quote a word for a tsquery."""
    return "'" + word.replace("\\", "\\\\").replace("'", "''") + "'"


class Names:
    """The words in the names of one kind of entity."""

    def __init__(self, conn: Connection, kind: Kind) -> None:
        self.conn, self.kind = conn, kind
        self._known = _KNOWN.format(table=TABLES[kind])

    def any_matches(self, tsquery: str) -> bool:
        return self.conn.execute(self._known, [[tsquery]]).fetchone() is not None

    def known_words(self, words: Iterable[str]) -> list[str]:
        """Return those of the words that stand in some name."""
        wanted = sorted(words)
        rows = self.conn.execute(self._known, [[lexeme(word) for word in wanted]])
        return [wanted[n - 1] for (n,) in rows]

    def close_words(self, word: str) -> list[str]:
        """Return the words of names that are one slip away or, failing that, two."""
        if not _SWAP_FROM <= len(word) <= _LONGEST or word.isdigit():
            return []
        found = self.known_words(one_slip_away(word))
        return found if found or len(word) < _TWO_SLIPS_FROM else self._two_slips_away(word)

    def _two_slips_away(self, word: str) -> list[str]:
        """Look among the words that start alike: there are too many variants to try each."""
        from rapidfuzz.distance import OSA

        stem = word[:_STEM_LETTERS]
        near = self.conn.execute(
            _WORDS_NEAR.format(table=TABLES[self.kind]),
            {"prefix": f"{lexeme(stem)}:*", "stem": stem, "rows": _STEM_ROWS},
        )
        return sorted(other for (other,) in near if OSA.distance(word, other) <= 2)


def one_slip_away(word: str) -> set[str]:
    cuts = [(word[:n], word[n:]) for n in range(len(word) + 1)]
    found = {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
    letters = _alphabet(word)
    found |= {head + letter + tail for head, tail in cuts for letter in letters}
    if len(word) >= _ONE_SLIP_FROM:
        found |= {head + letter + tail[1:] for head, tail in cuts for letter in [*letters, ""]}
    return found - {word}


def _alphabet(word: str) -> set[str]:
    letters = set(word)
    for alphabet in (ascii_lowercase, _GREEK, _CYRILLIC):
        if not letters.isdisjoint(alphabet):
            letters.update(alphabet)
    return letters
