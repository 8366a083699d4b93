import re

import pytest
from jsonschema import validate

from onlydata.store.database import Database
from onlydata_server.operations.registry import operations_for


@pytest.fixture
def robots(graph):
    graph.define("robots", visibility="public", fields={"founded": {"type": "integer"}})
    graph.load(
        {"name": "Acme", "website": "acme.example", "sector": "Arms", "founded": 1999},
        {"name": "Bolt", "website": "bolt.example", "sector": "Drones", "founded": 2015},
        "Acme SDK, acme.example/sdk",
        dataset="robots",
    )


def names(answer):
    return [item["name"] for item in answer.json()["items"]]


def test_the_get_routes_answer_as_their_document_says(robots, served):
    client = served.client()
    first = client.get("/api/lists/robots/companies", params={"limit": 2, "sort": "-name"})
    assert (names(first), first.json()["total"]) == (["Bolt", "Acme SDK"], 3)
    rest = {"sort": "-name", "cursor": first.json()["next_cursor"]}
    assert names(client.get("/api/lists/robots/companies", params=rest)) == ["Acme"]
    rows = client.get("/api/datasets/robots/rows", params={"filters": '{"founded": {"min": 2000}}'})
    assert [row["dataset_fields"] for row in rows.json()["items"]] == [
        {"robots": {"founded": 2015}}
    ]
    entity = client.get("/api/entities/https://acme.example/sdk")
    assert entity.json()["name"] == "Acme SDK"
    stats = client.get("/api/graph/stats")
    assert stats.json()["entity_types"] == {"company": 2, "product": 1}
    assert client.get("/healthz").json() == {"ok": True}

    document = client.get("/openapi.json").json()
    tools = {path.rpartition("/")[2] for path in document["paths"] if "/tools/" in path}
    assert tools == {operation.name for operation in operations_for("curator", stdio=False)}
    for path, answer in {
        "/api/lists/{slug}/companies": first,
        "/api/datasets/{slug}/rows": rows,
        "/api/entities/{ref}": entity,
        "/api/graph/stats": stats,
        "/api/tools/search": client.post("/api/tools/search"),
    }.items():
        [described] = document["paths"][path].values()
        schema = described["responses"]["200"]["content"]["application/json"]["schema"]
        validate(answer.json(), schema | {"components": document["components"]})


def test_a_run_records_whose_token_acted(robots, served):
    client = served.client(token=served.token("curator", "Ada"))
    edit = client.post("/api/tools/edit_entity", json={"ref": "acme", "set": {"city": "Boise"}})
    assert edit.json()["entity"]["city"] == "Boise"
    run = client.post("/api/tools/list_runs").json()["items"][0]
    assert (run["id"], run["actor"]) == (edit.json()["run"], "Ada")


def test_each_refusal_has_its_status_and_cause(robots, served):
    clients = {role: served.client(role) for role in (None, "reader", "curator")}
    for role, path, body, status, cause in [
        (None, "tools/undo", "{}", 401, "needs a token with the role curator"),
        (None, "tools/list_runs", "{}", 401, "needs a token with the role reader"),
        (None, "entities/acme?include=sources", None, 401, "sources or history"),
        ("reader", "tools/undo", "{}", 403, "yours is reader"),
        ("curator", "tools/export_file", '{"path": "x.csv"}', 404, "stdio only"),
        ("reader", "tools/serch", "{}", 404, "Did you mean 'search'"),
        (None, "tools/search", '{"querry": "a"}', 400, "Did you mean 'query'"),
        (None, "tools/search", '{"\\ud800": "a"}', 400, "search takes"),
        (None, "tools/search", "query=a", 400, "not valid JSON"),
        (None, "tools/search", "[" * 100_000, 400, "not valid JSON"),
        (None, "tools/search", "[]", 400, "a JSON object"),
        (None, "tools/search", None, 405, "Method Not Allowed"),
        (None, "lists/robots/companies?limit=201", None, 400, "limit: "),
        (None, "lists/robots/companies?sectr=Arms", None, 400, "sectr: "),
        (None, "lists/robts/companies", None, 404, "Use one of: robots"),
        (None, "lists/%20/companies", None, 404, "Use one of: robots"),
        (None, "entities/a%00", None, 400, "NUL"),
    ]:
        answer = clients[role].request("POST" if body else "GET", f"/api/{path}", content=body)
        assert (answer.status_code, path) == (status, path)
        assert cause in answer.json()["error"]


def test_an_unexpected_error_shows_an_id_and_logs_the_details(robots, graph, served, caplog):
    with graph.db.transaction() as conn:
        conn.execute("ALTER TABLE od_custom_datasets RENAME title TO broken")
    reader = served.client("reader")
    for path in ("/api/graph/stats", "/"):
        answer = reader.get(path)
        assert answer.status_code == 500
        assert "does not exist" not in answer.text
        assert re.search(r"under (\w{8})\.", answer.text)[1] in caplog.text
    assert 'column "title" does not exist' in caplog.text


def test_a_lost_database_is_a_503_that_names_no_host(database_url, serving):
    with Database(database_url) as db, serving(db) as served:
        db.url = database_url.replace("/test_", "/absent_")
        db.close()
        for client, path in [
            (served.client(), "/healthz"),
            (served.client(), "/api/graph/stats"),
            (served.client(token="od_any"), "/api/graph/stats"),
        ]:
            answer = client.get(path)
            assert answer.status_code == 503
            assert "absent_" not in answer.text
