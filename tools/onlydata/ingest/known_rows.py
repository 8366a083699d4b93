"""Recognise a row that its source has given before."""

from collections.abc import Container, Sequence

from rapidfuzz.fuzz import token_set_ratio

from onlydata.graph.places import Place
from onlydata.graph.records import Record

_SIMILAR_NAME = 80


def earlier_version(
    record: Record, history: Sequence[Record], taken: Container[int] = ()
) -> Record | None:
    """Among the versions under the record's key, the last one of the row that it continues."""
    last = {(r.entity_id, r.dataset): r for r in history if r.speaks and r.entity_id not in taken}
    if len(last) == 1 and (only := next(iter(last.values()))).digest == record.digest:
        return only
    same = [earlier for earlier in last.values() if _is_same_row(record, earlier)]
    return max(same, key=lambda earlier: _likeness(record, earlier), default=None)


def _is_same_row(new: Record, old: Record) -> bool:
    """Ids get reused and renumbered, so an id alone never shows that two rows are one."""
    same_name = new.name_key == old.name_key
    same_site = new.url_key == old.url_key or new.site_key == old.site_key
    if new.dataset != old.dataset:
        return same_name and same_site and not _places_conflict(new, old)
    if (same_name and new.name_key) or (same_site and new.url_key):
        return True
    return same_site and (
        any(new.fields.get(name, 0) == old.fields.get(name) for name in ("address", "phone"))
        or token_set_ratio(new.fields["name"], old.fields["name"], processor=str.lower)
        >= _SIMILAR_NAME
    )


def _places_conflict(new: Record, old: Record) -> bool:
    return Place.of(new.fields).conflicts(Place.of(old.fields))


def _likeness(new: Record, old: Record) -> tuple[bool, ...]:
    return (
        new.dataset == old.dataset,
        new.digest == old.digest,
        new.name_key == old.name_key,
        new.url_key == old.url_key,
        not _places_conflict(new, old),
    )
