import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from onlydata.datasets.shipping import register_shipped
from onlydata.store.settings import Settings
from onlydata_server.operations.operation import Context
from onlydata_server.web.upkeep import keep_up, run_upkeep

LONG_AGO = datetime(2020, 1, 1, tzinfo=UTC)
RUNS = "SELECT status FROM od_runs WHERE kind = 'upkeep'"


class Pauses(threading.Event):
    """Lets so many pauses pass at once, then stops."""

    def __init__(self, count):
        super().__init__()
        self.count, self.waited = count, []

    def wait(self, timeout=None):
        self.waited.append(timeout)
        return len(self.waited) > self.count


def test_one_server_of_several_repairs_snapshots_and_merges_nothing(graph, caplog):
    graph.load("Acme, acme.example", "Acme Two, two.example", "Bolt", dataset="robots")
    graph.edit("acme-two", name="Acme", website="acme.example")
    graph.sql("DELETE FROM od_reviews RETURNING 1")
    graph.sql("UPDATE od_businesses SET slug = 'stray' WHERE name = 'Bolt' RETURNING 1")
    caplog.set_level(logging.INFO)
    with ThreadPoolExecutor() as servers:
        results = list(servers.map(lambda _: run_upkeep(graph.db, unless_since=LONG_AGO), range(3)))
    [figures] = filter(None, results)
    assert figures["fixed"] + figures["repaired"] >= 1
    assert graph.get("bolt")["name"] == "Bolt"
    assert graph.sql("SELECT dataset FROM od_snapshots") == [("robots",)]
    assert figures["duplicates"] == caplog.text.count("Possible duplicates: co_") == 1
    assert graph.names() == ["Acme", "Acme", "Bolt"]
    assert graph.sql(RUNS) == [("done",)]


def test_it_runs_five_minutes_after_each_start_and_not_again_that_day(graph):
    for starts in (1, 2):
        pauses = Pauses(3)
        keep_up(Context(graph.db, graph.actor, Settings()), pauses)
        assert pauses.waited[0] == 300
        assert len(graph.sql(RUNS)) == starts
    graph.sql("UPDATE od_runs SET started_at = started_at - interval '1 day' RETURNING 1")
    assert run_upkeep(graph.db, unless_since=LONG_AGO)


def test_a_failed_chore_is_recorded_and_stops_no_other(graph):
    graph.define("robots")
    with graph.db.transaction() as conn:
        conn.execute("ALTER TABLE od_snapshots ADD CHECK (false)")
    figures = run_upkeep(graph.db, unless_since=LONG_AGO)
    assert (figures["failed"], figures["duplicates"]) == ("snapshot of robots", 0)
    assert graph.sql(RUNS) == [("failed",)]


def test_with_schedule_the_server_runs_what_is_due(graph, start_command, database_url):
    register_shipped(graph.db)
    for (slug,) in graph.sql("SELECT slug FROM od_custom_datasets"):
        graph.define(slug)
    sources = [{"file": graph.write("robots.csv", ["Acme"]).name}]
    graph.define("robots", sources=sources, schedule={"cron": "0 6 * * *"})
    settings = {"ONLYDATA_DATABASE_URL": database_url, "ONLYDATA_ENRICH_SECONDS": "0"}
    process = start_command("serve", "--port", "0", "--schedule", **settings)
    deadline = threading.Timer(120, process.kill)
    deadline.start()
    told = next((line for line in process.stderr if b"of robots" in line), b"")
    deadline.cancel()
    assert b"1 new" in told
    assert graph.names("robots") == ["Acme"]


def test_with_schedule_the_bot_answers(graph, start_command, database_url, telegram_api):
    register_shipped(graph.db)
    for (slug,) in graph.sql("SELECT slug FROM od_custom_datasets"):
        graph.define(slug)
    graph.load("Acme, acme.example")
    settings = {"ONLYDATA_DATABASE_URL": database_url, **telegram_api.env()}
    start_command("serve", "--port", "0", "--schedule", **settings).stdout.readline()
    [answer] = telegram_api.say("/find acme")
    assert "acme.example" in answer.text
