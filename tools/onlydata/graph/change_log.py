"""Write to `od_changes` which fields of which entities a refold changed: names, never values."""

from collections import defaultdict

from onlydata.graph.businesses import Business, Drafts
from onlydata.graph.memberships import Membership, Memberships
from onlydata.store.bulk import copy_rows

# Column to the name that users know it by.
_SETTLED = {
    "slug": "slug",
    "domain": "domain",
    "entity_type": "entity_type",
    "parent_business_id": "parent",
    "source_ids": "source_ids",
}


def log_changes(drafts: Drafts, run_id: int, stored: Memberships, wanted: Memberships) -> None:
    datasets: dict[int, set[str]] = defaultdict(set)
    list_fields: dict[int, set[str]] = defaultdict(set)
    for key in stored.keys() | wanted.keys():
        if changed := _membership_fields(stored.get(key), wanted.get(key)):
            datasets[key[0]].add(key[1])
            list_fields[key[0]].update(changed)
    changes = []
    for id_, row in drafts.wanted.items():
        before = drafts.stored.get(id_)
        action = _action(before, row)
        if action is None:
            continue
        fields = _row_fields(before or Business(id_), row) if row.is_active else []
        fields += sorted(list_fields.get(id_, ()))
        if fields or action != "updated":
            lists = sorted(datasets[id_]) if id_ in datasets else None
            changes.append((run_id, id_, "company", action, fields, lists))
    columns = ("run_id", "entity_id", "kind", "action", "fields", "datasets")
    copy_rows(drafts.conn, "od_changes", columns, changes)


def _action(before: Business | None, after: Business) -> str | None:
    if after.is_active:
        return "created" if before is None else "updated" if before.is_active else "restored"
    if before is None or not before.is_active:
        return None
    return "merged" if after.merged_into_id else "removed"


def _row_fields(before: Business, after: Business) -> list[str]:
    old, new = before.attributes, after.attributes
    return [name for name in old | new if old.get(name) != new.get(name)] + [
        name
        for column, name in _SETTLED.items()
        if getattr(before, column) != getattr(after, column)
    ]


def _membership_fields(before: Membership | None, after: Membership | None) -> list[str]:
    old, new = before or Membership(), after or Membership()
    changed = []
    if {sector for sector, _ in old.sectors} != {sector for sector, _ in new.sectors}:
        changed.append("memberships")
    if old.row_data != new.row_data:
        changed.append("dataset_fields")
    return changed
