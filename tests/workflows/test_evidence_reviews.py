import pytest

from onlydata.discovery.run_log import recent_rejections
from onlydata.errors import InputError
from tests.fixtures.gate import QUOTE, find


def waiting(gate, record):
    assert gate.add(record, online=False).review == 1
    [review] = gate.graph.reviews("evidence")
    return review


def test_a_person_can_let_an_unchecked_candidate_in(gate):
    gate.define(fields={"founded": {"type": "integer", "evidence": "first_party"}})
    record = find("Acme", url="https://news.example/", quote="founded in 2019", founded=2019)
    review = waiting(gate, record)
    assert (gate.graph.names(), gate.internet.name_server.queries) == ([], [])
    assert "--online" in review.evidence["reason"]
    assert review.evidence["quotes"] == record["evidence"]
    with pytest.raises(InputError, match="no value"):
        gate.graph.decide(review, "accept", "yes")

    decision = gate.graph.decide(review, "accept")
    assert (gate.graph.names("robots"), gate.fields()) == (["Acme"], [{}])
    assert gate.evidence() == [record["evidence"][0] | {"accepted_in": review.id}]
    assert gate.add(record, online=False).matched == 1

    gate.graph.undo(decision.run)
    assert (gate.graph.names(), gate.graph.reviews()) == ([], [review])


def test_a_candidate_cannot_be_swapped_while_it_waits(gate):
    review = waiting(gate, find("Acme", description="Honest"))
    assert waiting(gate, find("Acme Two", "acme.example", description="Swapped")) == review


def test_a_rejection_is_remembered_in_any_wording(gate):
    acme = gate.company("Acme")
    decision = gate.graph.decide(waiting(gate, acme), "reject")
    siteless = {"name": "ACME Inc.", "evidence": acme["evidence"]}
    again = [acme, acme | {"name": "Acme Robots", "website": "https://www.acme.example/"}, siteless]
    assert all("A person rejected it" in reason for _, reason in gate.verdicts(*again))
    assert gate.internet.requests == []
    with gate.graph.db.snapshot() as conn:
        assert recent_rejections(conn, "robots", 9)[-1].website == "acme.example"

    assert gate.add(gate.company("Acme", domain="acme-tools.example")).created == 1
    gate.graph.define("other")
    assert gate.add(acme, dataset="other").rejected == 0
    gate.graph.undo(decision.run)
    assert gate.add(acme).rejected == 0


def test_a_later_passing_check_settles_the_review(gate):
    review = waiting(gate, find("Acme"))
    assert gate.add(gate.company("Acme", quote="won a prize")).rejected == 1
    assert gate.graph.reviews() == [review]
    passed = gate.add(find("Acme", quote=QUOTE))
    assert (passed.created, gate.graph.reviews()) == (1, [])
    gate.graph.undo(passed.run)
    assert gate.graph.reviews() == [review]


def test_an_answer_that_the_graph_refuses_changes_nothing(gate):
    review = waiting(gate, find("Acme"))
    gate.graph.load("Acme, acme.example", dataset="robots")
    gate.graph.remove("acme.example", dataset="robots")
    with pytest.raises(InputError, match="was removed"):
        gate.graph.decide(review, "accept")
    assert gate.graph.reviews() == [review]
