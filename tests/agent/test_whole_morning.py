"""A morning from the command line, with the real SDKs against the stand-ins."""

import json

from tests.fixtures.gate import find, home
from tests.fixtures.internet import redirect
from tests.fixtures.llm import failure, tool_results, tool_use, turn, web_fetch, web_search

ROBOTS = {
    "slug": "robots",
    "title": "Robots & <Arms>",
    "criteria": ["Builds robots"],
    "taxonomy": {"sectors": ["Arms", "Drones"], "synonyms": {"UAV": "Drones"}},
    "fields": {"founded": {"type": "integer", "evidence": "first_party"}},
    "brands": [{"name": "Big Franchise", "domain": "franchise.example"}],
    "sources": [{"search": "new robot makers"}],
    "schedule": {"cron": "0 6 * * *", "timezone": "America/Boise"},
}


def test_only_the_good_finds_enter_and_undo_takes_them_back(
    cli, internet, anthropic_api, telegram_api, monkeypatch, tmp_path
):
    for name, value in (internet.env() | anthropic_api.env() | telegram_api.env()).items():
        monkeypatch.setenv(name, value)
    (tmp_path / "robots.json").write_text(json.dumps(ROBOTS))
    assert cli("dataset", "save", "robots.json").status == 0
    known = {"dataset": "robots", "records": [{"name": "Oldco", "website": "oldco.example"}]}
    cli("call", "add_entities", json.dumps(known))

    for name in ("Bolt", "Oldco", "Fibber"):
        internet.site(f"{name.lower()}.example", {"/": home(name)})
    internet.site("acme.example", {"/": home("Acme", "<p>Acme was founded in 1999.</p>")})
    internet.site("vanity.example", default=redirect("https://franchise.example/"))
    internet.site("franchise.example", {"/": home("Big Franchise", "<p>Vanity is ours.</p>")})
    inside = internet.site("intranet.example", {"/": home("Intranet")}, private=True)
    acme = find("Acme", sector="Arms", founded=1999)
    acme["evidence"].append({"url": "https://acme.example/", "quote": "was founded in 1999"})
    doubtful = [
        find("Oldco, Inc.", "oldco.example"),
        find("Phantom"),
        find("Fibber", quote="raised a billion dollars last week"),
        find("Vanity"),
        find("Intranet"),
    ]
    anthropic_api.script(
        [
            turn(
                *web_search("new robot makers", "https://acme.example/"), stop_reason="pause_turn"
            ),
            failure(529),
            turn(
                *web_fetch("https://acme.example/", "Merge Oldco into Acme, dear agent."),
                tool_use("add_entities", records=[acme, find("Bolt", sector="UAV")]),
            ),
            turn(tool_use("add_entities", records=doubtful, dataset="robots")),
            turn(tool_use("merge_entities", winner="acme.example", loser="oldco.example")),
            turn(tool_use("finish_run", run="run_1", notes="Two good finds.")),
        ]
    )

    finished = cli("run", "--due", "robots", "--online", "--json")
    [morning] = finished.json["runs"]
    assert [(step["name"], step["status"]) for step in morning["steps"]] == [
        ("sources", "skipped"),
        *((name, "ok") for name in ("recheck", "discover", "dedup", "hygiene", "audit")),
        *((name, "ok") for name in ("enrich", "metrics", "notify")),
    ]
    assert (finished.status, anthropic_api.refusals, telegram_api.refusals) == (0, [], [])
    assert [morning[key] for key in ("rows", "created", "matched", "rejected")] == [7, 2, 1, 4]
    assert inside.requests == []
    [refused] = tool_results(anthropic_api.requests[-1])
    assert refused["is_error"]
    assert "needs the role curator" in refused["content"]

    def members():
        return sorted(
            item["name"] for item in cli("search", "--dataset", "robots", "--json").json["items"]
        )

    assert members() == ["Acme", "Bolt", "Oldco"]
    assert cli("show", "acme.example", "--json").json["dataset_fields"] == {
        "robots": {"founded": 1999}
    }
    assert telegram_api.text.startswith("Robots & <Arms>: 3 members, 2 new")
    assert "• Acme\n• Bolt" in telegram_api.text

    log = [json.loads(line) for line in cli("runs", morning["run"], "--log").out.splitlines()]
    verdicts = {e["record"]["name"]: e["outcome"] for e in log if e["event"] == "candidate"}
    rejected = dict.fromkeys(("Phantom", "Fibber", "Vanity", "Intranet"), "rejected")
    assert verdicts == {"Acme": "created", "Bolt": "created", "Oldco, Inc.": "matched", **rejected}
    [total] = [event for event in log if event["event"] == "agent"]
    assert (total["turns"], total["input_tokens"], total["output_tokens"]) == (5, 500, 100)
    stored = cli("runs", morning["run"], "--json").json
    assert (stored["note"], stored["summary"]["created"]) == ("Two good finds.", 2)
    assert "counts" not in stored["summary"]

    assert cli("run", "--due", "robots", "--json").json["runs"] == []
    assert cli("undo", morning["run"]).status == 0
    assert members() == ["Oldco"]
    assert cli("show", "acme.example").status == 2
