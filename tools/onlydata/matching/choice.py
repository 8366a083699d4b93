"""Which matcher a name stands for."""

from onlydata.matching.matcher import Matcher
from onlydata.matching.scored import ScoredMatcher
from onlydata.matching.strict import StrictMatcher


def choose_matcher(name: str) -> Matcher:
    return ScoredMatcher() if name == "scored" else StrictMatcher()
