import pytest

from onlydata.errors import InputError
from onlydata.workflows.reviews import Decision, decide_reviews, list_reviews


@pytest.fixture
def rivals(graph):
    graph.load("Acme, acme.example", "Rocket, acme.example")
    return graph


@pytest.mark.parametrize(
    ("decision", "value", "types"),
    [
        ("accept", None, ["company"]),
        ("accept", "product of", ["company", "product"]),
        ("accept", "location_of", ["company", "location"]),
        ("reject", None, ["company", "company"]),
    ],
)
def test_each_answer_does_what_it_says_is_remembered_and_can_be_undone(
    rivals, decision, value, types
):
    before = rivals.entities(), rivals.reviews()
    decided = rivals.decide(rivals.reviews()[0], decision, value)
    assert [entity["entity_type"] for entity in rivals.entities()] == types
    again = rivals.load("Rocket, acme.example", file="tomorrow.csv")
    assert (again.matched, rivals.reviews()) == (1, [])
    rivals.undo(decided.run)
    assert (rivals.entities(), rivals.reviews()) == before


@pytest.mark.parametrize(
    "settle",
    [
        lambda graph: graph.remove("rocket"),
        lambda graph: graph.merge("rocket", "acme"),
        lambda graph: graph.edit("rocket", website="rocket.example"),
        lambda graph: graph.edit("rocket", parent="acme"),
    ],
)
def test_a_question_that_events_have_settled_closes_and_comes_back_with_an_undo(rivals, settle):
    [review] = rivals.reviews()
    run = settle(rivals).run
    assert rivals.reviews() == []
    with pytest.raises(InputError, match="already closed"):
        rivals.decide(review, "accept")
    rivals.undo(run)
    assert rivals.reviews() == [review]


def test_not_the_same_holds_for_whole_clusters(rivals):
    rivals.load("Comet, acme.example", file="b.csv")
    rivals.decide(rivals.reviews()[0], "reject")
    rivals.merge("comet", "rocket")
    assert rivals.reviews() == []


def test_one_bad_decision_decides_nothing(rivals):
    rivals.load("Comet, acme.example", file="b.csv")
    first, second = rivals.reviews()
    decisions = [
        Decision(id=first.id, decision="accept"),
        Decision(id=second.id, decision="accept", value="cousin of"),
    ]
    with pytest.raises(InputError, match="product of"):
        decide_reviews(rivals.db, rivals.actor, decisions)
    assert rivals.reviews() == [first, second]


def test_pages_miss_no_review_and_filter_by_dataset(graph):
    graph.load("Acme, acme.example", *(f"Rival {n}, acme.example" for n in range(3)), dataset="d")
    graph.load("Beta, beta.example", "Other, beta.example", file="b.csv")
    first = list_reviews(graph.db, dataset="d", limit=2)
    rest = list_reviews(graph.db, dataset="d", limit=2, cursor=first.next_cursor)
    assert (first.total, rest.next_cursor) == (3, None)
    assert first.items + rest.items == graph.reviews()[:3]


def test_a_sector_answer_is_remembered_for_its_dataset_alone(graph):
    for dataset in ("a", "b"):
        graph.define(dataset, taxonomy={"sectors": ["Arms", "Drones"]})
        graph.load({"name": "One", "sector": "Flying"}, dataset=dataset)
    review = graph.reviews("sector")[0]
    with pytest.raises(InputError, match="accept with the sector"):
        graph.decide(review, "accept")
    decided = graph.decide(review, "accept", "drones")
    assert graph.load({"name": "Two", "sector": "FLYING"}, dataset="a").created == 1
    assert graph.sectors("one") == {("a", "Drones"), ("b", None)}
    assert graph.sectors("two") == {("a", "Drones")}
    graph.undo(decided.run)
    assert graph.sectors("two") == {("a", None)}
    assert len(graph.reviews("sector")) == 2


def test_a_synonym_moves_members_and_a_dropped_sector_opens_one_review(graph):
    graph.define(
        "d", taxonomy={"sectors": ["Arms", "Drones", "Kites"], "synonyms": {"UAV": "Drones"}}
    )
    rows = [{"name": f"R {sector}", "sector": sector} for sector in ("Drones", "UAV", "Kites")]
    graph.load(*rows, dataset="d")
    graph.define("d", taxonomy={"sectors": ["Arms"], "synonyms": {"Kites": "Arms"}})
    assert graph.sectors("r-kites") == {("d", "Arms")}
    [review] = graph.reviews()
    assert (review.evidence["value"], review.evidence["members"]) == ("Drones", 2)
    graph.decide(review, "accept", "Arms")
    assert graph.sectors("r-uav") == {("d", "Arms")}
    graph.assert_sound()
