#!/usr/bin/env -S uv run --no-project --script
# /// script
# requires-python = ">=3.11"
# dependencies = ["splink>=5,<6", "duckdb>=2,<3", "pyarrow>=27,<28"]
# ///
"""Deduplicate company records with unsupervised Splink on DuckDB: the rival to beat.

    ./peer_splink.py RECORDS_CSV OUT_CLUSTERS_CSV [--threshold 0.99] [--verbose]

Reads id,name,website,address,city,state,phone and writes id,cluster. No labels are used:
the prior comes from strict rules, u from seeded sampling and m from EM. Empty columns are
left out of the model. The last line printed is wall seconds (without imports) and peak RSS.
With only names and places, little or nothing reaches 0.99: try --threshold 0.5.
"""

# mypy: disable-error-code="import-not-found"

import argparse
import csv
import logging
import re
import resource
import sys
import time
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow as pa
import splink.comparison_level_library as cll
import splink.comparison_library as cl
from splink import DuckDBAPI, Linker, SettingsCreator, block_on

Row = dict[str, str | None]

LEGAL = re.compile(
    r"( (and )?(inc|incorporated|llc|llp|lp|pllc|pc|ltd|limited|corp|corporation|co|company"
    r"|plc|gmbh|ag|sa|sas|sarl|srl|spa|bv|nv|ab|pty|pvt|ltda))+$"
)
PLATFORM = re.compile(
    r"(^|\.)(facebook|fb|instagram|linkedin|twitter|x|youtube|tiktok|yelp|google)\.com$"
    r"|^(linktr\.ee|bit\.ly|goo\.gl|wa\.me|g\.page)$"
)
UNIT = re.compile(r"(?:\b(?:suite|ste|unit|apt|room)\b[\s.#]*|#\s*)([\w-]+)", re.IGNORECASE)
SHORT = {
    "street": "st", "avenue": "ave", "av": "ave", "road": "rd", "boulevard": "blvd",
    "drive": "dr", "lane": "ln", "parkway": "pkwy", "court": "ct", "place": "pl",
    "highway": "hwy", "north": "n", "south": "s", "east": "e", "west": "w",
}  # fmt: skip
COLUMNS = ["id", "name", "website", "address", "city", "state", "phone"]
# Two fields each: trained on street or phone alone, EM learns that neighbours are matches.
STRICT = ["name street", "name phone", "street phone"]
BLOCKING = [
    "name", "phone", "domain", "street", "prefix number", "prefix city", "number city", "first",
]  # fmt: skip


def plain(text: str) -> str:
    text = unicodedata.normalize("NFKD", text.casefold().replace("&", " and "))
    text = re.sub(r"[\u0300-\u036f'\u2019]", "", text)
    return " ".join(re.findall(r"\w+", text))


def domain(website: str) -> str:
    """Return the host; on a platform, where the host says nothing, the whole page."""
    url = re.sub(r"^(\w+://)?(www\d?\.|m\.)?", "", website.strip().lower())
    host, _, path = re.split(r"[?#]", url)[0].rstrip("/").partition("/")
    if PLATFORM.search(host):
        return f"{host}/{path}" if path and not path.endswith(".php") else ""
    return host if "." in host else ""


def normalise(raw: dict[str, str]) -> Row:
    name = LEGAL.sub("", plain(raw["name"].replace(".", ""))).removeprefix("the ")
    unit = UNIT.search(raw["address"])
    street = " ".join(SHORT.get(w, w) for w in plain(UNIT.sub(" ", raw["address"])).split())
    number = re.search(r"\d+", street)
    digits = re.sub(r"\D", "", raw["phone"])
    row = {
        "unique_id": raw["id"],
        "name": name,
        "first": name.partition(" ")[0],
        "prefix": name[:4],
        "domain": domain(raw["website"]),
        "street": street,
        "number": number[0] if number else "",
        "unit": plain(unit[1]) if unit else "",
        "city": plain(raw["city"]),
        "state": plain(raw["state"]),
        "phone": digits[-9:] if len(digits) >= 7 else "",  # no country or trunk prefix
    }
    return {column: value or None for column, value in row.items()}


def comparisons(rows: list[Row]) -> dict[str, Any]:
    """One comparison per independent signal; city and state count as one."""

    def exact(column: str) -> cll.ExactMatchLevel:
        return cll.ExactMatchLevel(column, term_frequency_adjustments=True)

    def near(column: str, *similarities: float) -> list[Any]:
        return [cll.JaroWinklerLevel(column, similarity) for similarity in similarities]

    filled = {column for column in rows[0] if any(row[column] for row in rows)}
    contained = cll.CustomLevel(
        "contains(' ' || name_l || ' ', ' ' || name_r || ' ') or "
        "contains(' ' || name_r || ' ', ' ' || name_l || ' ')"
    )
    same_number = cll.And(cll.CustomLevel("number_l = number_r"), *near("street", 0.8))
    levels: dict[str, list[Any]] = {
        "name": [exact("name"), *near("name", 0.95), contained, *near("name", 0.88, 0.75)],
        "domain": [exact("domain"), *near("domain", 0.95)],
        "street": [exact("street"), same_number, *near("street", 0.88)],
        "phone": [exact("phone"), cll.LevenshteinLevel("phone", 1)],
        "city": [exact("city"), *near("city", 0.9)],
        "state": [exact("state"), *near("state", 0.9)],
    }
    nulls: dict[str, Any] = {column: cll.NullLevel(column) for column in levels}
    units = {(row["street"], row["unit"]) for row in rows if row["street"] and row["unit"]}
    if len(units) - len(dict(units)) >= 10:  # enough shared buildings to train the level
        levels["street"].insert(0, cll.CustomLevel("street_l = street_r and unit_l <> unit_r"))
    if {"city", "state"} <= filled:
        levels["city"] += [cll.CustomLevel("city_l <> city_r"), *levels.pop("state")]
        nulls["city"] = cll.And(nulls["city"], nulls["state"])
    return {
        column: cl.CustomComparison([nulls[column], *middle, cll.ElseLevel()], column)
        for column, middle in levels.items()
        if column in filled
    }


def usable(rules: list[str], rows: list[Row], most_pairs: float = float("inf")) -> dict[str, Any]:
    """Keep the rules that give some pairs, and not too many."""
    kept = {}
    for rule in rules:
        columns = rule.split()
        sizes = Counter(tuple(row[column] for column in columns) for row in rows)
        if 0 < sum(n * (n - 1) // 2 for key, n in sizes.items() if all(key)) <= most_pairs:
            kept[rule] = block_on(*columns)
    return kept


def train(rows: list[Row], *, verbose: bool = False) -> Linker:
    strict = usable(STRICT, rows) or usable(["name"], rows)
    if not strict:
        sys.exit("nothing to train on: no two records agree on a strict rule or a name")
    compared, blocking = comparisons(rows), usable(BLOCKING, rows, max(1e6, 50 * len(rows)))
    table = pa.Table.from_pylist(rows, pa.schema([(column, pa.string()) for column in rows[0]]))
    settings = SettingsCreator(
        link_type="dedupe_only",
        comparisons=[*compared.values()],
        blocking_rules_to_generate_predictions=[*blocking.values()],
        retain_matching_columns=False,
    )
    level = logging.INFO if verbose else logging.ERROR
    linker = Linker(DuckDBAPI().register(table), settings, log_level=level)
    linker.training.estimate_probability_two_random_records_match([*strict.values()], recall=0.7)
    linker.training.estimate_u_using_random_sampling(max_pairs=1e6, seed=1)  # 1e7: no better
    for columns, rule in strict.items():
        if compared.keys() - columns.split():  # EM needs a field that the rule leaves free
            linker.training.estimate_parameters_using_expectation_maximisation(
                rule, estimate_without_term_frequencies=True, max_pairs=5e6
            )
    return linker


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("records_csv", type=Path)
    parser.add_argument("out_clusters_csv", type=Path)
    parser.add_argument("--threshold", type=float, default=0.99)
    parser.add_argument("--verbose", action="store_true")
    args = parser.parse_args()
    if not 0 < args.threshold < 1:
        parser.error("the threshold must be between 0 and 1")
    start = time.perf_counter()
    with args.records_csv.open(newline="", encoding="utf-8-sig") as file:
        records = csv.DictReader(file, restval="")
        if not set(COLUMNS) <= set(records.fieldnames or ()):
            parser.error(f"{args.records_csv}: needs the columns {','.join(COLUMNS)}")
        rows = [normalise(raw) for raw in records]
    linker = train(rows, verbose=args.verbose)
    pairs = linker.inference.predict(threshold_match_probability=args.threshold)
    found = linker.clustering.cluster_pairwise_predictions_at_threshold(pairs, args.threshold)
    with args.out_clusters_csv.open("w", newline="", encoding="utf-8") as file:
        out = csv.writer(file, lineterminator="\n")
        out.writerow(["id", "cluster"])
        out.writerows(found.as_duckdbpyrelation().select("unique_id, cluster_id").fetchall())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    print(f"{time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")


if __name__ == "__main__":
    main()
