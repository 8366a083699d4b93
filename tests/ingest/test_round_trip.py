"""An export imports again without loss, and into its own graph it writes nothing."""

import pytest

from onlydata.ingest.importing import ImportOptions, import_file

FIELDS = {"founded": {"type": "integer"}}


@pytest.fixture
def filled(graph):
    graph.define("robots", fields=FIELDS)
    graph.load(
        {"id": "007", "name": "Acme", "website": "WWW.acme.example", "founded": "1999"},
        {"name": "Acme SDK", "website": "acme.example/sdk", "sector": "Tools; Kits"},
        {"name": "=1+1", "phone": "+1 208 555 0100", "description": "Two\nlines, 'quoted'"},
        {"name": "Rival", "website": "acme.example"},
        {"name": "Twin", "website": "github.com/twin/twin"},
        {"name": "Chain", "website": "chain.example", "address": "1 Main St"},
        {"name": "Chain", "website": "chain.example", "address": "2 Oak St"},
        {"name": "Moved", "website": "github.com/moved"},
        {"name": "Unowned", "website": "unowned.example"},
        dataset="robots",
    )
    graph.load("Acme, acme.example", "Loner", file="b.csv", dataset="other")
    graph.edit("moved", domain="moved.example")
    graph.edit("unowned", unset=["domain"])
    return graph


def import_export(source, target, format, dataset=None, **options):
    path = source.folder / f"export.{format}"
    path.write_bytes(source.export(format, dataset=dataset))
    return import_file(target.db, target.actor, path, ImportOptions(**options))


def without_ids(entities):
    slugs = {entity["id"]: entity["slug"] for entity in entities}
    return [entity | {"id": None, "parent": slugs.get(entity.get("parent"))} for entity in entities]


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx"])
@pytest.mark.parametrize("dataset", [None, "robots"])
def test_into_the_same_graph_nothing_is_written(filled, format, dataset):
    before = filled.sql("SELECT count(*) FROM od_source_records")
    result = import_export(filled, filled, format, dataset)
    assert result.matched == result.rows and not result.warnings
    assert filled.sql("SELECT count(*) FROM od_source_records") == before


@pytest.mark.parametrize("format", ["csv", "jsonl", "xlsx"])
def test_into_another_graph_nothing_is_lost(filled, other_graph, format):
    other_graph.load("Holds The First Id")
    assert import_export(filled, other_graph, format).rejected == 0
    assert without_ids(other_graph.entities()[1:]) == without_ids(filled.entities())
    again = import_export(filled, other_graph, format)
    assert again.matched == again.rows
    other_graph.assert_sound()


def test_a_datasets_columns_come_back_as_its_fields(filled, other_graph):
    other_graph.define("robots", fields=FIELDS)
    import_export(filled, other_graph, "csv", "robots")
    assert other_graph.get("acme")["dataset_fields"] == {"robots": {"founded": 1999}}
    assert other_graph.sectors("acme-sdk") == {("robots", "Tools"), ("robots", "Kits")}


def test_an_export_can_fill_another_list_of_its_own_graph(filled):
    result = import_export(filled, filled, "csv", "other")
    assert result.created == 0
    path = filled.folder / "export.csv"
    import_file(filled.db, filled.actor, path, ImportOptions(dataset="copy"))
    assert filled.names("copy") == ["Acme", "Loner"]
    assert len(filled.entities()) == 10


def test_a_cell_changed_in_an_export_is_not_passed_over_in_silence(filled):
    text = filled.export("csv", dataset="robots").decode()
    for old, new in (("1999", "2001"), ("555 0100", "555 0101"), ("Kits; Tools", "Kits")):
        assert old in text
        text = text.replace(old, new)
    path = filled.folder / "changed.csv"
    path.write_text(text, newline="")
    warnings = import_file(filled.db, filled.actor, path).warnings
    named = [warning.reason.split("its own ")[1].split(":")[0] for warning in warnings]
    assert named == ["founded", "sector", "phone"]
    assert filled.get("acme")["dataset_fields"] == {"robots": {"founded": 1999}}
