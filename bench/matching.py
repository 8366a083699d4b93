"""Import and deduplicate labelled sets through the command line, with Splink beside it.

    uv run bench/matching.py overture/ chicago/ 100000

A set is a folder with records.csv and its truth, or a number of synthetic rows. For synthetic rows
it then adds 1,000 more. Each set gets a new embedded PostgreSQL, with fsync on.
"""

import argparse
import csv
import json
from collections.abc import Sequence
from pathlib import Path

from harness import HERE, ONLYDATA, import_and_dedup, measure, new_graph, synthetic
from score_matching import score

from onlydata.store.database import Database
from onlydata.store.settings import Settings

MORE_ROWS = 1000
# Splink's best threshold differs from set to set, so it is given the one that suits each.
THRESHOLDS = {"overture": 0.99, "forbes": 0.5}
USUAL_THRESHOLD = 0.9999


def write_csv(path: Path, header: Sequence[str], rows: Sequence[Sequence[object]]) -> Path:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def our_verdicts(scratch: Path) -> tuple[Path, Path]:
    """The export as clusters, and the open reviews as pairs of row ids."""
    export = scratch / "export.jsonl"
    measure(ONLYDATA, "export", "--format", "jsonl", "--output", export)
    with export.open(encoding="utf-8") as lines:
        ids = {entity["id"]: entity["source_ids"] for entity in map(json.loads, lines)}
    with Database.open(Settings()) as db, db.snapshot() as conn:
        pairs = conn.execute(
            """SELECT coalesce(a.merged_into_id, a.id), coalesce(b.merged_into_id, b.id)
               FROM od_reviews r JOIN od_businesses a ON a.id = r.entity_ids[1]
               JOIN od_businesses b ON b.id = r.entity_ids[2]
               WHERE r.kind = 'duplicate' AND r.status = 'open'"""
        ).fetchall()
    clusters = [(row, entity) for entity, rows in ids.items() for row in rows]
    reviews = [(ids[f"co_{a}"][0], ids[f"co_{b}"][0]) for a, b in pairs]
    return (
        write_csv(scratch / "ours.csv", ("id", "cluster"), clusters),
        write_csv(scratch / "reviews.csv", ("left", "right"), reviews),
    )


def show(label: str, quality: dict[str, float | None]) -> None:
    figures = (f"{name} {round(value, 4)}" for name, value in quality.items() if value is not None)
    print(f"  {label:<9}{', '.join(figures).replace('_', ' ')}", flush=True)


def run_set(name: str, scratch: Path, splink: list[str]) -> None:
    folder, more = (
        synthetic(int(name), MORE_ROWS, scratch) if name.isdigit() else (Path(name), None)
    )
    print(name, flush=True)
    cost = import_and_dedup(folder / "records.csv")
    show("OnlyData", score(folder, *our_verdicts(scratch)))
    print(f"  {'':<9}{cost}", flush=True)
    added = import_and_dedup(more) if more else None
    if added:
        print(f"  {'':<9}{MORE_ROWS} more rows: {added}", flush=True)
    if splink:
        threshold, found = THRESHOLDS.get(folder.name, USUAL_THRESHOLD), scratch / "splink.csv"
        peer = measure(*splink, folder / "records.csv", found, "--threshold", threshold)
        show("Splink", score(folder, found))
        # Its own clock leaves out starting Python and installing its packages.
        seconds = float(peer.output.splitlines()[-1].split()[0])
        print(f"  {'':<9}{peer._replace(seconds=seconds)}, at threshold {threshold}")
        print(f"  time over Splink's: {cost.seconds / seconds:.2f}", end="")
        print(f"; for {MORE_ROWS} more rows: {added.seconds / seconds:.2f}" if added else "")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="+", metavar="FOLDER_OR_ROWS")
    parser.add_argument("--splink-python", help="A Python that has Splink. Default: uv makes one.")
    parser.add_argument("--no-splink", action="store_true")
    args = parser.parse_args()
    python = [args.splink_python] if args.splink_python else ["uv", "run", "-q", "--script"]
    splink = [] if args.no_splink else [*python, str(HERE / "peer_splink.py")]
    for name in args.sets:
        with new_graph() as scratch:
            run_set(name, scratch, splink)


if __name__ == "__main__":
    main()
