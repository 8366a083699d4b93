"""Rows of `od_businesses` in memory, and the drafts of them that one refold works on."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from operator import attrgetter
from typing import Any

from pydantic_core import to_json

from onlydata.graph.attributes import BUSINESS_ATTRIBUTES
from onlydata.store.bulk import copy_rows
from onlydata.store.database import Connection

NO_PARENT = 0


@dataclass(slots=True)
class Business:
    id: int
    is_active: bool = False
    merged_into_id: int | None = None
    source_ids: list[str] | None = None

    # What the fold hands to the settle step.
    slug_base: str | None = None
    # The oldest record that gives the name. The senior namesake gets the plain slug.
    named_by: int | None = None
    # The domain that it wants most or, if it claims none, the one that its page is on.
    site_domain: str | None = None
    other_domains: list[str] | None = None
    # The strength of its claim to `site_domain`, then to each of `other_domains`.
    claim_weights: list[int] | None = None
    stated_type: str | None = None
    # A birth entity, or NO_PARENT when a person has said that there is none.
    stated_parent_id: int | None = None

    # What the settle step assigns.
    domain: str | None = None
    entity_type: str = "company"
    parent_business_id: int | None = None
    slug: str | None = None
    # The suffixed slugs that it has had, oldest first. It returns to them when it can.
    suffixed_slugs: list[str] | None = None

    name_words: list[str] | None = None
    attributes: dict[str, Any] = field(default_factory=dict)

    @property
    def wanted_domains(self) -> list[str]:
        return [self.site_domain, *(self.other_domains or ())] if self.site_domain else []


_PLAIN = [f.name for f in fields(Business) if f.name not in ("name_words", "attributes")]
_plain_values = attrgetter(*_PLAIN)
_FIRST_ATTRIBUTE = len(_PLAIN) + 1
_COLUMNS = [*_PLAIN, "name_words", *BUSINESS_ATTRIBUTES]
# Records hold JSON, in which a date is text.
_ATTRIBUTES_AS_JSON = ", ".join(
    f"to_jsonb({name})" if kind == "date" else name for name, kind in BUSINESS_ATTRIBUTES.items()
)
_SELECT = f"""SELECT {", ".join(_PLAIN)}, tsvector_to_array(name_words), {_ATTRIBUTES_AS_JSON}
              FROM od_businesses"""
_JSON_ATTRIBUTES = {name for name, kind in BUSINESS_ATTRIBUTES.items() if kind == "jsonb"}


class Drafts:
    """The rows that a refold has touched: as they are stored, and as they should be."""

    def __init__(self, conn: Connection) -> None:
        self.conn = conn
        self.stored: dict[int, Business] = {}
        self.wanted: dict[int, Business] = {}

    def pull(self, condition: str, params: Mapping[str, Any]) -> list[Business]:
        """Draft the stored rows that meet the condition. Returns those not drafted before."""
        pulled = []
        for values in self.conn.execute(
            f"{_SELECT} WHERE {condition}", params, binary=True
        ).fetchall():
            if values[0] not in self.wanted:
                row = self.stored[values[0]] = Business(*values[:_FIRST_ATTRIBUTE])
                row.attributes = {
                    name: value
                    for name, value in zip(
                        BUSINESS_ATTRIBUTES, values[_FIRST_ATTRIBUTE:], strict=True
                    )
                    if value is not None
                }
                self.wanted[row.id] = Business(
                    *values[:_FIRST_ATTRIBUTE], attributes=row.attributes
                )
                pulled.append(self.wanted[row.id])
        return pulled

    def differences(self) -> Iterator[tuple[Business | None, Business]]:
        for id_, wanted in self.wanted.items():
            stored = self.stored.get(id_)
            if stored != wanted:
                yield stored, wanted

    def write(self) -> None:
        differences = list(self.differences())
        # Updates come first: they may give up a domain or slug that a new row takes.
        self._update([wanted for stored, wanted in differences if stored])
        self._insert([wanted for stored, wanted in differences if not stored])

    def _insert(self, rows: Sequence[Business]) -> None:
        given = list({name for row in rows for name in row.attributes})
        if rows:
            columns = [*_PLAIN, "name_words", *given]
            copy_rows(self.conn, "od_businesses", columns, (_copied(row, given) for row in rows))

    def _update(self, rows: Sequence[Business]) -> None:
        if not rows:
            return
        changes = [
            dict(zip(_PLAIN, _plain_values(row), strict=True))
            | row.attributes
            | {"name_words": _tsvector(row.name_words)}
            for row in rows
        ]
        assignments = ", ".join(f"{column} = new.{column}" for column in _COLUMNS[1:])
        self.conn.execute(
            f"""UPDATE od_businesses old SET {assignments}, updated_at = now()
                FROM jsonb_populate_recordset(NULL::od_businesses, %s::jsonb) new
                WHERE old.id = new.id AND old.id = ANY(%b::bigint[])""",
            [to_json(changes).decode(), [row.id for row in rows]],
        )


def _copied(row: Business, names: Sequence[str]) -> tuple[Any, ...]:
    attributes = row.attributes
    for name in _JSON_ATTRIBUTES.intersection(attributes):
        attributes = attributes | {name: to_json(attributes[name]).decode()}
    return *_plain_values(row), _tsvector(row.name_words), *map(attributes.get, names)


def _tsvector(words: list[str] | None) -> str | None:
    if words is None:
        return None
    return " ".join(["'" + word.replace("\\", "\\\\").replace("'", "''") + "'" for word in words])
