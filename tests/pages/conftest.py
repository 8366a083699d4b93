import pytest
from bs4 import BeautifulSoup

from onlydata.ingest.additions import add_entities

ROBOTS = {
    "title": "Robots",
    "visibility": "public",
    "kinds": ["company", "person"],
    "criteria": ["Sells robots"],
    "taxonomy": {"sectors": ["Arms", "Drones"]},
    "fields": {
        "founded": {"kind": "company", "type": "integer", "coverage_target": 0.9},
        "stage": {"kind": "company", "enum": ["seed", "growth"]},
        "margin": {"kind": "company", "private": True},
    },
    "coverage": [{"name": "Trade register", "total": 8}],
}
QUOTE = {"url": "https://acme.example/team", "quote": "Pat Madeup is our Engineer."}


@pytest.fixture
def robots(graph):
    """A public list of four companies and a person, and a private one that shares Bolt."""
    graph.define("robots", **ROBOTS)
    graph.load(
        {"name": "Acme", "website": "acme.example", "sector": "Arms", "founded": 1999}
        | {"stage": "growth", "margin": "wafer thin", "description": "Welding arms."},
        {"name": "Acme SDK", "website": "acme.example/sdk", "sector": "Arms", "parent": "acme"},
        {"name": "Bolt", "website": "bolt.example", "sector": "Drones", "founded": 2015}
        | {"stage": "seed"},
        "Cog, cog.example",
        dataset="robots",
        file="fair.csv",
    )
    pat = {"name": "Pat Madeup", "title": "Engineer", "company_domain": "acme.example"}
    pat["evidence"] = [QUOTE]
    add_entities(graph.db, graph.actor, [pat], dataset="robots", kind="person")
    graph.load("Bolt, bolt.example", "Hush, hush.example", dataset="Targets", file="targets.csv")
    return graph


class Reader:
    """Reads pages without a browser."""

    def __init__(self, client):
        self.client = client

    def page(self, path):
        answer = self.client.get(path)
        assert answer.status_code == 200, answer.text
        return BeautifulSoup(answer.text, "html.parser")

    def texts(self, path, selector):
        return [" ".join(each.text.split()) for each in self.page(path).select(selector)]

    def names(self, path):
        return self.texts(path, "main a.name")


@pytest.fixture
def stranger(served):
    return Reader(served.client())


@pytest.fixture
def curator(served):
    return Reader(served.client("curator"))
