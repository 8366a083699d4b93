"""The business types, each with its broad industry and its usual NAICS 2022 and SIC 1987 code."""

import csv
from bisect import bisect
from dataclasses import dataclass
from functools import cache
from pathlib import Path

_DIVISIONS = "ABCDEFGHIJ"
# The first major group of each SIC division from B on.
_DIVISION_STARTS = (10, 15, 20, 40, 50, 52, 60, 70, 91)


@dataclass(frozen=True)
class BusinessType:
    name: str
    super_category: str
    naics6: str
    naics_desc: str
    sic4: str
    sic_desc: str
    other_names: tuple[str, ...]
    # How such a business might be described. The embeddings compare companies with these.
    descriptions: tuple[str, ...]


@cache
def business_types() -> tuple[BusinessType, ...]:
    titles = {row["code"]: row["title"] for row in _rows("code_titles.csv")}
    return tuple(
        BusinessType(
            name=row["type"],
            super_category=row["super_category"],
            naics6=row["naics6"],
            naics_desc=titles[row["naics6"]],
            sic4=row["sic4"],
            sic_desc=titles[row["sic4"]],
            other_names=tuple(filter(None, row["other_names"].split("|"))),
            descriptions=tuple(row["descriptions"].split("|")),
        )
        for row in _rows("business_types.csv")
    )


def sic_division(sic4: str) -> str:
    return _DIVISIONS[bisect(_DIVISION_STARTS, int(sic4[:2]))]


def _rows(name: str) -> list[dict[str, str]]:
    with Path(__file__).with_name(name).open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))
