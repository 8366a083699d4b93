import pytest

from onlydata.errors import InputError, NotFoundError
from onlydata.ingest.additions import add_entities
from onlydata.workflows.curation import delete_dataset

ACME = {"name": "Acme", "website": "acme.example"}


def test_no_import_changes_an_edit_back(graph):
    graph.define("d", fields={"founded": {"type": "integer"}})
    row = {"id": "1", **ACME, "city": "Boise", "phone": "1", "sector": "A", "founded": "1990"}
    graph.load(row, dataset="d")
    graph.edit("acme", city="Nampa", sector="B", founded="1,999", unset=["phone"])
    graph.load(row | {"city": "Kuna", "phone": "2", "sector": "C"}, dataset="d")
    graph.load(row, dataset="d", file="other.csv")
    entity = graph.get("acme")
    assert (entity["city"], entity.get("phone")) == ("Nampa", None)
    assert entity["dataset_fields"] == {"d": {"founded": 1999}}
    assert graph.sectors("acme") == {("d", "B")}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"name": " "}, "needs a name"),
        ({"name": "a\0"}, "NUL"),
        ({"website": "javascript:alert(1)"}, "not a web address"),
        ({"domain": "github.com"}, "platform"),
        ({"parent": "acme-sdk"}, "lies below"),
        ({"parent": "acme"}, "lies below"),
        ({"colour": "red"}, "no field"),
        ({"sector": "Boats"}, "no sector"),
        ({"entity_type": "planet"}, "not one of"),
        ({"city": ["Boise"]}, "must be text"),
    ],
)
def test_a_bad_edit_is_refused_and_leaves_no_run(graph, values, cause):
    graph.define("d", taxonomy={"sectors": ["Arms"]})
    graph.load(ACME, "Acme SDK, acme.example/sdk", dataset="d")
    runs = graph.sql("SELECT count(*) FROM od_runs")
    with pytest.raises(InputError, match=cause):
        graph.edit("acme", **values)
    assert graph.sql("SELECT count(*) FROM od_runs") == runs


def test_a_fix_in_one_dataset_never_touches_another(graph):
    graph.load(ACME | {"sector": "A"}, dataset="one")
    graph.load(ACME | {"sector": "A"}, dataset="two")
    with pytest.raises(InputError, match="which dataset"):
        graph.edit("acme", sector="B")
    graph.edit("acme", sector="B", dataset="one")
    assert graph.sectors("acme") == {("one", "B"), ("two", "A")}


def test_a_domain_set_by_a_person_beats_every_other_claim(graph):
    graph.load(ACME, "Acme SDK, acme.example/sdk", "Holding, holding.example")
    result = graph.edit("holding", domain="https://www.Acme.example/x")
    assert {other.name for other in result.also_changed} == {"Acme", "Acme SDK"}
    assert graph.get("acme.example")["name"] == "Holding"
    assert graph.get("acme-sdk")["parent"] == result.entity.id
    graph.edit("holding", unset=["domain"])
    assert graph.get("acme")["domain"] == "acme.example"
    graph.assert_sound()


def test_the_domain_follows_an_edited_website_and_a_parent_can_be_unset(graph):
    graph.load(ACME, "Tool, acme.example/tool", "Kit, acme.example/kit")
    assert graph.edit("tool", website="tool.example").entity.domain == "tool.example"
    graph.edit("kit", unset=["parent"])
    assert {(e["entity_type"], e.get("parent")) for e in graph.entities()} == {("company", None)}


@pytest.mark.parametrize("dataset", [None, "d"])
def test_no_source_brings_back_what_was_removed(graph, dataset):
    graph.load(ACME, dataset="d")
    removal = graph.remove("acme", dataset=dataset)
    for file in ("list.csv", "other.csv"):
        [row] = graph.load(ACME | {"city": "Boise"}, dataset="d", file=file).outcomes
        assert row.outcome == "rejected"
        assert removal.run in row.reason
    assert (graph.names("d"), graph.names()) == ([], ["Acme"] if dataset else [])
    graph.undo(removal.run)
    assert graph.names("d") == ["Acme"]


def test_one_bad_ref_removes_nothing(graph):
    graph.load(ACME)
    with pytest.raises(NotFoundError):
        graph.remove("acme", "nobody")
    assert graph.names() == ["Acme"]


def test_an_edit_puts_an_entity_back_on_a_list(graph):
    graph.load(ACME | {"sector": "A"}, dataset="d")
    graph.remove("acme", dataset="d")
    graph.edit("acme", dataset="d")
    assert graph.sectors("acme") == {("d", "A")}


def test_the_survivor_gains_all_that_the_loser_had(graph):
    graph.define("b", fields={"founded": {"type": "integer"}})
    graph.load({"name": "Winner", "city": "Boise", "state": "ID", "sector": "X"}, dataset="a")
    loser_row = {"name": "Loser", "website": "loser.example", "city": "Kuna", "founded": "1"}
    graph.load(
        loser_row, "Kit, loser.example/kit", "Rival, loser.example", dataset="b", file="b.csv"
    )
    graph.edit("loser", state="OR", phone="555")
    loser = graph.get("loser")
    survivor = graph.merge("winner", "loser").entity.model_dump()
    expected = {"city": "Boise", "state": "OR", "phone": "555", "domain": "loser.example"}
    assert survivor.items() >= (expected | {"dataset_fields": {"b": {"founded": 1}}}).items()
    assert graph.sectors("winner") == {("a", "X"), ("b", None)}
    assert graph.get("kit")["parent"] == graph.reviews()[0].entities[0] == survivor["id"]
    assert {graph.get(ref)["id"] for ref in (loser["id"], "loser", "loser.example")} == {"co_1"}
    assert graph.load(loser_row, file="tomorrow.csv").outcomes[0].entity == survivor["id"]
    with pytest.raises(InputError, match="one entity already"):
        graph.merge("winner", "loser")
    graph.assert_sound()


def test_what_was_cleared_on_a_duplicate_is_not_cleared_on_the_original(graph):
    graph.load(ACME | {"phone": "1", "sector": "A"}, "Copy, wrong.example", dataset="d")
    graph.edit("copy", unset=["domain", "phone"], sector="B")
    graph.remove("copy", dataset="d")
    survivor = graph.merge("acme", "copy").entity.model_dump()
    assert (survivor["domain"], survivor["phone"]) == ("acme.example", "1")
    assert graph.sectors("acme") == {("d", "A"), ("d", "B")}


def test_merging_a_parent_into_its_child_makes_no_self_link(graph):
    graph.load(ACME, {"name": "Child", "parent": "acme"})
    assert graph.merge("child", "acme").entity.parent is None
    graph.assert_sound()


def test_deleting_a_dataset_keeps_its_entities_and_can_be_undone(graph):
    graph.load(ACME | {"sector": "A"}, "Beta", dataset="d")
    before = graph.entities()
    deletion = delete_dataset(graph.db, graph.actor, "d")
    assert [entity["memberships"] for entity in graph.entities()] == [[], []]
    graph.undo(deletion.run)
    assert graph.entities() == before
    delete_dataset(graph.db, graph.actor, "d")
    assert graph.load("Beta", dataset="d").matched == 1
    assert graph.names("d") == ["Beta"]


@pytest.mark.parametrize("dataset", [None, "robots"])
def test_an_agent_does_not_bring_a_removed_company_back_under_another_name(graph, dataset):
    graph.load("Acme, acme.example", dataset="robots")
    removal = graph.remove("acme", dataset=dataset)
    finds = [{"name": "Acme Robotics", "website": "www.acme.example"}]
    [found] = add_entities(graph.db, graph.actor, finds, dataset="robots", checked=True).results
    assert found.outcome == "rejected" and removal.run in found.reason
    graph.load(*finds, dataset="robots", file="by hand.csv")
    assert graph.names("robots") == ["Acme Robotics"]


def test_an_edit_for_an_unknown_dataset_is_refused(graph):
    graph.load("Acme, acme.example")
    with pytest.raises(NotFoundError, match="robtos"):
        graph.edit("acme", dataset="robtos", city="Boise")
