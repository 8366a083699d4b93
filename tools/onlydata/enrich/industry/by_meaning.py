"""From a description to the business type whose descriptions lie nearest, or to no answer."""

import re
from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from onlydata.enrich.industry.table import BusinessType, business_types, sic_division
from onlydata.enrich.vectors import embed_or_wait
from onlydata.outside.embeddings import Vectors

# A type that is this much less similar than another has 1/e of its votes.
_TEMPERATURE = 0.04
_LEAST_SHARE = 0.8
_LEAST_SIMILARITY = 0.4
# A few words are similar to much that they do not mean.
_FEW_WORDS = 4
_LEAST_SIMILARITY_OF_FEW = 0.6


class Guess(NamedTuple):
    kind: BusinessType
    # The share of all types' votes that went to its SIC division.
    confidence: float


def guess_types(texts: Sequence[str]) -> list[Guess | None]:
    """Answer for each text only if it is near a type, and the other near types agree."""
    import numpy as np

    if not texts:
        return []
    kinds = business_types()
    starts = np.cumsum([0, *(len(kind.descriptions) for kind in kinds[:-1])])
    divisions = np.array([sic_division(kind.sic4) for kind in kinds])
    similarities = np.maximum.reduceat(embed_or_wait(texts) @ _examples().T, starts, axis=1)
    guesses: list[Guess | None] = []
    for text, similarity in zip(texts, similarities, strict=True):
        best = int(similarity.argmax())
        votes = np.exp((similarity - similarity[best]) / _TEMPERATURE)
        share = float(votes[divisions == divisions[best]].sum() / votes.sum())
        least = _LEAST_SIMILARITY if len(text.split()) > _FEW_WORDS else _LEAST_SIMILARITY_OF_FEW
        is_sure = share >= _LEAST_SHARE and similarity[best] >= least
        guesses.append(Guess(kinds[best], round(share, 2)) if is_sure else None)
    return guesses


def without_name(text: str, name: str) -> str:
    """Drop the name that opens a description: `Apple` and `Shell` would mislead."""
    words = r"\W*".join(map(re.escape, re.findall(r"\w+", name)))
    return re.sub(rf"^\W*{words}\b\W*", "", text, flags=re.I)


@cache
def _examples() -> Vectors:
    return embed_or_wait([text for kind in business_types() for text in kind.descriptions])
