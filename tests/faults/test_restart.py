import pytest

from onlydata.store.database import Database
from onlydata.store.embedded import start_embedded, stop_embedded
from onlydata.store.settings import Settings
from tests.fixtures.graph import Graph


@pytest.fixture
def settings(tmp_path):
    settings = Settings(home=tmp_path / "home")
    yield settings
    stop_embedded(settings)


def test_a_server_outlives_a_restart_of_its_database(serving, settings, tmp_path):
    with Database.open(settings) as embedded:
        url = embedded.url
    # By its address alone, so that the server cannot start it again.
    with Database(url) as db, serving(db) as served:
        graph, client = Graph(db, tmp_path), served.client("curator")
        graph.load("Acme, acme.example")
        edit = {"ref": "acme", "set": {"city": "Boise"}}
        stop_embedded(settings)
        assert client.get("/healthz").status_code == 503
        assert client.post("/api/tools/edit_entity", json=edit).status_code == 503
        start_embedded(settings)
        assert client.post("/api/tools/edit_entity", json=edit).status_code == 200
        # This time no request meets the gap, so the idle connections are stale.
        stop_embedded(settings)
        start_embedded(settings)
        assert "Boise" in client.get("/companies/acme").text
        graph.assert_sound()
