import csv
import json

import pytest

from onlydata.enrich.industry.by_meaning import guess_types, without_name
from onlydata.enrich.industry.table import sic_division
from onlydata.enrich.model import Subject
from onlydata.enrich.models import industry
from onlydata.outside import embeddings

BANK = "Takes deposits and makes loans to local families through twelve branches."
CODES = ("super_category", "naics6", "naics_desc", "sic4", "sic_desc")


def codes(graph, ref):
    entity = graph.get(ref)
    return tuple(entity[name] for name in CODES if name in entity)


def choosing(business_type):
    return lambda _: {"business_type": business_type, "confidence": 0.9, "reason": "It says so."}


def test_with_no_llm_the_type_decides_then_the_meaning_and_else_nothing(graph, enrich):
    graph.load(
        {"name": "Brightway", "type": "Dentists", "description": BANK},
        {"name": "Orchard", "description": f"Orchard. {BANK}"},
        {"name": "Apple"},
        {"name": "Vague", "description": "Quality and innovation that you can trust."},
    )
    report = enrich(None, "industry")
    assert codes(graph, "brightway") == (
        "Healthcare",
        "621210",
        "Offices of Dentists",
        "8021",
        "Offices and Clinics of Dentists",
    )
    assert codes(graph, "orchard")[0] == "Finance"
    assert codes(graph, "apple") == codes(graph, "vague") == ()
    assert (report.done, report.failed, report.waiting) == (2, 0, 2)
    assert graph.reviews() == []


@pytest.mark.parametrize("provider", ["anthropic_api", "openai_api"])
def test_an_llm_comes_before_the_meaning_and_chooses_from_the_table(
    graph, enrich, request, provider
):
    api = request.getfixturevalue(provider)
    api.script(choosing("credit union"))
    graph.load({"name": "Brightway", "type": "dentist"}, {"name": "Thrift", "description": BANK})
    enrich(api.settings(), "industry")
    assert codes(graph, "thrift")[:2] == ("Finance", "522130")
    assert codes(graph, "brightway")[0] == "Healthcare"
    [asked] = map(json.dumps, api.requests)
    assert BANK in asked and "pawnbroker" in asked


@pytest.mark.parametrize(("answer", "failed"), [("unknown", 0), ("NAICS 522110", 1)])
def test_an_answer_outside_the_table_writes_nothing(graph, enrich, openai_api, answer, failed):
    openai_api.script(choosing(answer))
    graph.load({"name": "Thrift", "description": BANK})
    assert enrich(openai_api.settings(), "industry").failed == failed
    assert codes(graph, "thrift") == ()


def test_the_home_page_stands_in_for_a_description():
    page = {"url": "https://a.example/", "text": BANK}
    [result] = industry.MODEL.fallback.run([Subject(1, {"name": "A", "page": page})], None)
    assert result.fields["super_category"] == "Finance"


def test_only_a_whole_opening_name_is_dropped():
    assert without_name("Shell Co., Inc. sells shells", "Shell Co Inc") == "sells shells"
    assert without_name("Shellfish farm", "Shell") == "Shellfish farm"
    assert without_name("Makes (things)", "(*") == "Makes (things)"


def test_embeddings_follow_the_profile(graph, enrich):
    vector = "SELECT embedding::text FROM od_embeddings"
    graph.load({"name": "Brightway", "type": "dentist", "city": "Boise", "state": "ID"})
    assert enrich(None, "industry", "embedding").done == 2
    [(stored,)] = graph.sql(vector)
    expected = embeddings.embed(["Brightway | Healthcare | Boise, ID"])[0]
    assert json.loads(stored) == pytest.approx(expected, abs=1e-5)
    graph.edit("brightway", phone="208 555 0100")
    assert enrich(None, "industry", "embedding").done == 0
    graph.edit("brightway", city="Nampa")
    assert enrich(None, "industry", "embedding").done == 1
    assert graph.sql(vector) != [(stored,)]


def test_without_the_embedding_model_tasks_wait_and_types_still_map(graph, enrich, monkeypatch):
    def missing():
        raise embeddings.NoEmbeddingModelError("it could not be downloaded")

    graph.load({"name": "Brightway", "type": "dentist"}, {"name": "Thrift", "description": BANK})
    with monkeypatch.context() as patch:
        patch.setattr(embeddings, "load_model", missing)
        report = enrich(None, "industry", "embedding")
    assert (report.done, report.failed) == (1, 0)
    assert report.waiting_for == {"the embedding model: it could not be downloaded": 3}
    assert enrich(None, "industry", "embedding").done == 3


def test_accuracy_on_listed_companies(shared_data):
    with (shared_data / "industry/listed_companies.csv").open(encoding="utf-8") as stream:
        # bench/industry_accuracy.py takes them all.
        rows = list(csv.DictReader(stream))[::5]
    guesses = guess_types([without_name(row["description"], row["name"]) for row in rows])
    right = [
        sic_division(guess.kind.sic4) == sic_division(row["true_sic"].zfill(4))
        for guess, row in zip(guesses, rows, strict=True)
        if guess
    ]
    assert len(right) >= len(rows) / 2 > 100
    assert sum(right) >= 0.85 * len(right)


def test_codes_go_when_the_type_that_gave_them_does(graph, enrich):
    graph.load({"name": "Brightway", "type": "dentist"})
    enrich(None, "industry")
    assert codes(graph, "brightway")[0] == "Healthcare"
    graph.edit("brightway", type="other")
    enrich(None, "industry")
    assert codes(graph, "brightway") == ()
