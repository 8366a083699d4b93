"""Finding a person's name in running text, in an address or in a slug."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import pairwise

from onlydata.identity.name_vocabulary import formal_names
from onlydata.identity.names import name_words
from onlydata.identity.person_names import PersonName
from onlydata.identity.slugs import slug_base
from onlydata.identity.text import CACHE_SIZE

# These scripts have no spaces, so each character is a word.
_UNSPACED = "\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]|(?:(?![{_UNSPACED}])[^\W\d_]|[\u0300-\u036f\u0900-\u0963])+")
_BETWEEN = re.compile(r"[\s.,_+'’\"“”()·・-]{0,3}|%20")
_MOST_WORDS = 6
# Run together, a shorter name may be an ordinary word, as `Jo Han` is `Johan`.
_SHORTEST_JOINED = 10


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def spellings(name: PersonName) -> set[str]:
    """The keys under which `find_mentions` meets this name."""
    shown = name.shown.removesuffix(f" {name.generation}")
    typed = [_plain(word) for word in words_in(shown)]
    if len(typed) == 1:
        return {shown.title()}
    keys = set()
    for words in (typed, list(name.words), slug_base(shown).split("-")):
        keys.add(" ".join(words))
        if len(joined := "".join(words)) >= _SHORTEST_JOINED:
            keys.add(joined)
        if len(words) > 1 and min(len(words[0]), len(words[-1])) > 1:
            for given in {words[0], *formal_names(words[0])}:
                keys |= {f"{given} {words[-1]}", f"{words[-1]}, {given}"}
    return keys


def find_mentions(text: str, is_wanted: Callable[[str], bool]) -> Iterator[tuple[int, int]]:
    """Where in the text a wanted spelling stands. The spans do not overlap."""
    found = list(_WORD.finditer(text))
    words = [_plain(word[0]) for word in found]
    gaps = [text[one.end() : two.start()] for one, two in pairwise(found)]
    start = 0
    while start < len(words):
        last = start
        while (
            last - start + 1 < _MOST_WORDS and last < len(gaps) and _BETWEEN.fullmatch(gaps[last])
        ):
            last += 1
        for end in range(last, start - 1, -1):
            run = words[start : end + 1]
            keys = [" ".join(run)]
            if len(run) == 1:
                keys.append(found[start][0])
            elif len(run) == 2 and "," in gaps[start]:
                keys = [", ".join(run)]
            elif len(run) == 3 and (len(run[1]) == 1 or gaps[start].endswith(('"', "“", "("))):
                keys.append(f"{run[0]} {run[2]}")
            if any(map(is_wanted, keys)):
                yield found[start].start(), found[end].end()
                start = end
                break
        start += 1


@lru_cache(CACHE_SIZE)
def _plain(word: str) -> str:
    return "".join(name_words(word))
