"""The fields that a search can filter, sort and group on, and the SQL that reads each."""

from dataclasses import dataclass

from onlydata.errors import InputError
from onlydata.graph.attributes import BUSINESS_ATTRIBUTES
from onlydata.graph.catalog import unknown
from onlydata.graph.selection import Selection

_COLUMNS = {
    **BUSINESS_ATTRIBUTES,
    "slug": "text",
    "domain": "text",
    "entity_type": "text",
    "created_at": "timestamptz",
    "updated_at": "timestamptz",
}
_DATASET_FIELD_TYPES = {
    "integer": "numeric",
    "number": "numeric",
    "boolean": "boolean",
    "date": "date",
}
_SHAPES = {
    "numeric": r"-?[0-9]+(\.[0-9]+)?",
    "boolean": "true|false",
    "date": "[0-9]{4}-(0[1-9]|1[0-2])-(0[1-9]|[12][0-9]|3[01])",
}
_DEFINED_FIELDS = """
    SELECT slug, field.key, field.value ->> 'type'
    FROM od_custom_datasets, jsonb_each(definition -> 'fields') field
    WHERE deleted_by IS NULL AND coalesce(field.value ->> 'kind', 'company') = 'company'
    ORDER BY 1, 2
"""


@dataclass(frozen=True)
class Rows:
    """The rows `x` of another table that belong to the business `b`."""

    table: str
    condition: str

    def exist(self, condition: str = "true") -> str:
        return f"EXISTS (SELECT FROM {self.table} WHERE {self.condition} AND {condition})"


@dataclass(frozen=True)
class SearchField:
    name: str
    sql_type: str
    value: str
    # Where `value` is read from, if it is no column of `b`.
    rows: Rows | None = None
    # The dataset whose own field this is.
    dataset: str | None = None

    @property
    def is_lower_case(self) -> bool:
        return self.name in ("slug", "domain", "entity_type", "dataset")

    def comparable(self, value: str) -> str:
        """Wrap a value so that text compares without regard to case."""
        return f"lower({value})" if self.sql_type == "text" and not self.is_lower_case else value

    def by_day(self) -> "SearchField":
        """Return the field with its times, if it holds any, cut to days."""
        if self.sql_type != "timestamptz":
            return self
        return SearchField(self.name, "date", f"{self.value}::date")

    def holds(self, condition: str) -> str:
        return self.rows.exist(condition) if self.rows else condition

    def aggregated(self, aggregate: str) -> str:
        """Return the value as one expression on `b`; `aggregate` joins or picks among several."""
        if self.rows is None:
            return self.value
        value = self.value if self.dataset else aggregate.format(self.value)
        return f"(SELECT {value} FROM {self.rows.table} WHERE {self.rows.condition})"


def find_field(selection: Selection, name: str, dataset: str | None) -> SearchField:
    """Return the field with this name. `dataset` narrows sectors, and picks among namesakes."""
    plain = name.strip().lower()
    if plain in _COLUMNS:
        return SearchField(plain, _COLUMNS[plain], f"b.{plain}")
    if plain == "parent":
        return SearchField(plain, "bigint", "b.parent_business_id")
    if plain == "dataset":
        return SearchField(plain, "text", "x.dataset", _member_rows(selection, None))
    if plain == "sector":
        condition = "x.business_id = b.id AND x.sublist IS NOT NULL"
        if dataset:
            condition += f" AND x.list_slug = {selection.bind(dataset)}"
        return SearchField(plain, "text", "x.sublist", Rows("od_business_lists x", condition))
    return _dataset_field(selection, name.strip(), dataset)


def is_member(selection: Selection, dataset: str) -> str:
    return _member_rows(selection, dataset).exist()


def _member_rows(selection: Selection, dataset: str | None) -> Rows:
    of_dataset = f" AND x.dataset = {selection.bind(dataset)}" if dataset else ""
    return Rows("od_custom_rows x", f"x.entity_id = b.id{of_dataset}")


def _dataset_field(selection: Selection, name: str, dataset: str | None) -> SearchField:
    defined = [field for field in selection.rows(_DEFINED_FIELDS) if field[1] not in _COLUMNS]
    meant = [
        (slug, key, kind)
        for slug, key, kind in defined
        if name.lower() in (key.lower(), f"{slug}.{key}".lower())
    ]
    meant = [field for field in meant if field[0] == dataset] or meant
    if not meant:
        own = {key if slug == dataset else f"{slug}.{key}" for slug, key, _ in defined}
        raise unknown("field", name, {*_COLUMNS, "parent", "dataset", "sector", *own})
    if len(meant) > 1:
        names = ", ".join(f"{slug}.{key}" for slug, key, _ in meant)
        raise InputError(f"Several datasets have a field {name!r}. Use one of: {names}.")
    slug, key, kind = meant[0]
    sql_type = _DATASET_FIELD_TYPES.get(kind, "text")
    value = _typed(f"(x.row_data ->> {selection.bind(key)})", sql_type)
    return SearchField(name, sql_type, value, _member_rows(selection, slug), slug)


def _typed(text: str, sql_type: str) -> str:
    """Cast stored text. A value from before the field's type was changed counts as missing."""
    if sql_type == "text":
        return text
    return f"CASE WHEN {text} ~ '^({_SHAPES[sql_type]})$' THEN {text}::{sql_type} END"
