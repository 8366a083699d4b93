"""Find entities that have become duplicates since they arrived, through edits or corrections."""

from pydantic import BaseModel

from onlydata.graph.clusters import load_clusters
from onlydata.graph.duplicate_reviews import ask_duplicates, duplicate_review, unasked
from onlydata.graph.entities import ShortEntity, short_entities
from onlydata.graph.ids import public_id
from onlydata.graph.merges import Merge, add_merges
from onlydata.graph.refold import refold
from onlydata.graph.reviews import StoredReview
from onlydata.graph.runs import Actor, lock_graph, short_run
from onlydata.matching.strict import Known, StrictIndex, contested_domains, matchable, same_because
from onlydata.store.database import Connection, Database

_SHOWN_PAIRS = 20


class DuplicatePair(BaseModel):
    verdict: str
    winner: ShortEntity
    loser: ShortEntity
    reasons: list[str]


class DedupResult(BaseModel):
    run: str | None
    applied: bool
    merged: int
    review: int
    pairs: list[DuplicatePair]


def dedup(
    db: Database, actor: Actor, *, apply: bool = False, run_id: int | None = None
) -> DedupResult:
    if not apply:
        with db.rehearsal() as trial:
            result = dedup(trial, actor, apply=True)
        return result.model_copy(update={"run": None, "applied": False})
    if run_id is None:
        with short_run(db, "dedup", actor) as (conn, own_run):
            return _apply(conn, own_run)
    with db.transaction() as conn:
        lock_graph(conn)
        return _apply(conn, run_id)


def _apply(conn: Connection, run_id: int) -> DedupResult:
    twins = _strict_twins(conn)
    pairs = _shown(conn, "merge", twins)
    add_merges(conn, run_id, [_merge(twin) for twin in twins])
    refold(conn, run_id, [id_ for twin in twins for id_ in twin.entity_ids])
    weaker = conn.execute(
        "SELECT id FROM od_businesses WHERE claim_weights IS NOT NULL AND domain IS NULL"
    )
    asked = ask_duplicates(conn, run_id, contested_domains(conn, [id_ for (id_,) in weaker]))
    return DedupResult(
        run=public_id("run", run_id),
        applied=True,
        merged=len(twins),
        review=len(asked),
        pairs=pairs + _shown(conn, "review", asked),
    )


def _strict_twins(conn: Connection) -> list[StoredReview]:
    """Pairs that would match at import, and that nobody has been asked about."""
    rows = conn.execute(
        """SELECT DISTINCT unnest(array_agg(DISTINCT b.id))
           FROM od_source_records r JOIN od_businesses born ON born.id = r.entity_id
           JOIN od_businesses b ON b.id = coalesce(born.merged_into_id, born.id) AND b.is_active
           WHERE r.retired_by IS NULL AND r.site_key IS NOT NULL AND b.stated_parent_id IS NULL
           GROUP BY r.site_key, b.slug_base HAVING count(DISTINCT b.id) > 1"""
    )
    index = StrictIndex()
    twins = []
    for cluster in load_clusters(conn, [id_ for (id_,) in rows]):
        records = matchable(cluster)
        own = Known(cluster.root)
        fits = {fit: r for r in records if r.name_key for fit, _ in index.find(r)}
        index.add(own, records)
        if len(fits) == 1:
            [(other, record)] = fits.items()
            if all(map(other.allows, own.places)) and own.is_brand == other.is_brand:
                twins.append(duplicate_review(other.root, own.root, [same_because(record)], 100))
    return unasked(conn, twins)


def _shown(conn: Connection, verdict: str, reviews: list[StoredReview]) -> list[DuplicatePair]:
    shown = reviews[:_SHOWN_PAIRS]
    entities = short_entities(conn, [id_ for review in shown for id_ in review.entity_ids])
    return [
        DuplicatePair(
            verdict=verdict,
            winner=entities[review.entity_ids[0]],
            loser=entities[review.entity_ids[1]],
            reasons=review.evidence["reasons"],
        )
        for review in shown
    ]


def _merge(twin: StoredReview) -> Merge:
    winner, loser = twin.entity_ids
    return Merge(winner, loser, twin.evidence["reasons"])
