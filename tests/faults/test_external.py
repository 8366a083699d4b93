"""The product on a PostgreSQL that someone else runs."""

import pytest
from mcp import StdioServerParameters

from tests.fixtures.external import PASSWORD

SHOPS = """\
name,website,address,city,phone
Acme Robotics,acme.example,1 Main St,Boise,208 555 0101
Acme Robotics LLC,https://www.acme.example,1 Main Street,Boise,(208) 555-0101
Acme SDK,acme.example/sdk,,,
Sprocket,acme.example,,,
Bolt,bolt.example,9 Elm St,Nampa,
"""


def succeed(cli, *words):
    done = cli(*words, "--json")
    assert done.status == 0, done.err
    return done.json


def test_the_main_flows_behind_a_pooler(
    cli, pooled_url, monkeypatch, tmp_path, connect, onlydata_program
):
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", pooled_url)
    assert succeed(cli, "run", "ai_economy")["created"] >= 150
    assert succeed(cli, "run", "ai_economy")["created"] == 0
    (tmp_path / "shops.csv").write_text(SHOPS)
    trial = succeed(cli, "import", "shops.csv", "--dry-run")
    imported = succeed(cli, "import", "shops.csv")
    assert trial["matched"] == imported["matched"] == 1
    succeed(cli, "dedup", "--apply")

    server = StdioServerParameters(
        command=onlydata_program, args=["mcp"], env={"ONLYDATA_DATABASE_URL": pooled_url}
    )
    curator = connect(server)
    assert curator.call("search", query="antropic")["items"][0]["name"] == "Anthropic"
    assert curator.call("search", group_by="sector", dataset="ai_economy")["total"] == 26
    assert curator.call("neighbors", ref="acme.example")["edges"]
    curator.call("edit_entity", ref="bolt.example", set={"state": "Idaho"})
    merge = curator.call("merge_entities", winner="acme.example", loser="bolt.example")["merge"]
    assert curator.call("get_entity", ref="bolt", include=["sources", "history"])["state"]
    curator.call("undo", merge=merge)
    [review, *_] = curator.call("list_reviews", kind="duplicate")["items"]
    curator.call("decide_reviews", decisions=[{"id": review["id"], "decision": "reject"}])
    curator.call("remove_entities", refs=["bolt.example"])
    curator.call("undo", run=imported["run"])
    assert curator.call("list_changes", run=imported["run"])["items"]
    assert curator.call("list_runs")["items"]
    assert curator.call("audit")["ok"]


def test_a_backup_moves_the_embedded_graph_to_an_external_one(cli, pooled_url, monkeypatch):
    run = succeed(cli, "run", "ai_economy")["run"]
    exported = succeed(cli, "export")
    written = succeed(cli, "db", "backup", "all.zip")
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", pooled_url)
    assert succeed(cli, "db", "restore", "all.zip") == written
    assert succeed(cli, "export") == exported
    assert succeed(cli, "run", "ai_economy")["created"] == 0
    succeed(cli, "audit")
    succeed(cli, "undo", run)
    assert succeed(cli, "search", "--dataset", "ai_economy")["total"] == 0


def test_the_role_of_a_hosts_rest_api_reaches_nothing(cli, external, monkeypatch):
    database = external.create_database()
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", external.url(database))
    succeed(cli, "run", "ai_economy")
    with external.admin(database) as admin:
        reachable = admin.execute(
            """SELECT DISTINCT n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
               WHERE c.relowner = 'app'::regrole AND has_schema_privilege('anon', n.oid, 'USAGE')
               UNION SELECT pronamespace::regnamespace::text FROM pg_proc
               WHERE proowner = 'app'::regrole
                 AND has_schema_privilege('anon', pronamespace, 'USAGE')"""
        )
        assert reachable.fetchall() == []


def newer_schema(external, cli, monkeypatch):
    database = external.create_database()
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", external.url(database))
    succeed(cli, "dataset", "list")
    with external.admin(database) as admin:
        admin.execute("INSERT INTO onlydata.od_migrations VALUES ('9999_later', '0')")
    return external.url(database)


FAULTS = {
    "password authentication failed": lambda server, *_: server.url(
        "postgres", password=f"not-{PASSWORD}"
    ),
    "Cannot connect": lambda server, *_: (
        f"postgresql://app:{PASSWORD}@/graph?host={server.cluster}/nowhere"
    ),
    "lacks the vector extension": lambda server, *_: server.url(
        server.create_database(vector=False)
    ),
    "newer than this code": newer_schema,
}


@pytest.mark.parametrize("cause", FAULTS)
def test_a_database_fault_is_one_line_and_exit_3(cause, external, cli, monkeypatch, caplog):
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", FAULTS[cause](external, cli, monkeypatch))
    done = cli("run", "ai_economy")
    [line] = done.err.splitlines()
    assert (done.status, done.out) == (3, "")
    assert cause in line
    doctor = cli("doctor")
    assert doctor.status == 3
    assert PASSWORD not in line + doctor.out + doctor.err + caplog.text
