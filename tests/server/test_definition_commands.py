import json

import pytest

from tests.fixtures.llm import failure

IDEA = "robotics firms in Idaho"
DRAFT = {
    "title": "Idaho Robotics",
    "kinds": ["company"],
    "criteria": ["Builds robots", "Is in Idaho"],
    "sectors": [{"name": "Drones", "synonyms": ["UAV"]}, {"name": "Arms", "synonyms": []}],
    "forbidden": ["Other"],
    "fields": [{"name": "stage", "type": "string", "description": "Funding", "options": ["Seed"]}],
    "searches": ["robot makers in Boise"],
}


@pytest.fixture
def claude(anthropic_api, monkeypatch):
    for name, value in anthropic_api.env().items():
        monkeypatch.setenv(name, value)
    return anthropic_api


@pytest.fixture
def check(cli, definition, tmp_path, robots_csv):
    def check(**keys):
        (tmp_path / "robotics.json").write_text(json.dumps(definition | keys))
        return cli("dataset", "check", "robotics.json", "--json")

    return check


def test_a_skeleton_can_be_saved_and_run_and_overwrites_nothing(cli, monkeypatch):
    monkeypatch.setenv("TZ", "America/Boise")
    made = cli("dataset", "new", IDEA, "--json").json
    assert (made["dataset"], made["drafted_by"]) == ("robotics_firms_in_idaho", None)
    assert made["definition"]["schedule"]["timezone"] == "America/Boise"
    assert cli("dataset", "check", made["path"], "--json").json["warnings"] == []
    assert cli("dataset", "save", made["path"]).status == cli("run", made["dataset"]).status == 0
    assert "exists" in cli("dataset", "new", *IDEA.split()).err
    assert cli("dataset", "new", "?!").status == 2


def test_a_draft_that_is_not_valid_goes_back_with_its_fault(cli, claude, tmp_path):
    claude.script([DRAFT | {"forbidden": ["UAV"]}, DRAFT])
    assert cli("dataset", "new", IDEA, "--output", "mine.json").status == 0
    assert "taxonomy.forbidden[0]" in claude.requests[1]["messages"][0]["content"]
    written = json.loads((tmp_path / "mine.json").read_text())
    assert written["taxonomy"]["synonyms"] == {"UAV": "Drones"}
    assert written["fields"]["stage"]["enum"] == ["Seed"]
    assert cli("dataset", "save", "mine.json").status == 0


@pytest.mark.parametrize("script", [[failure(401)], [DRAFT | {"kinds": []}] * 2])
def test_a_failed_draft_writes_nothing(cli, claude, tmp_path, script):
    claude.script(script)
    finished = cli("dataset", "new", IDEA)
    assert (finished.status, "--skeleton" in finished.err) == (3, True)
    assert list(tmp_path.iterdir()) == []
    assert cli("dataset", "new", IDEA, "--skeleton").status == 0


def test_check_points_at_the_key(check, tmp_path):
    (tmp_path / "bare.csv").write_text("Acme Robotics\nBolt\n")
    for keys, place in [
        ({"budgit": {}}, "budgit: unknown key"),
        ({"schedule": {"cron": "0 6 30 2 *"}}, "schedule.cron"),
        ({"sources": [{"file": "robots.csv", "map": {"Firm": "name"}}]}, "sources[0].map.Firm"),
        ({"sources": [{"file": "robots.csv", "kind": "person"}]}, "sources[0].kind"),
        ({"coverage": [{"name": "Us", "file": "."}]}, "coverage[0].file"),
        ({"include": {"colour": ["red"]}}, "include"),
        ({"fields": {"firm": {"means": "company"}}}, "fields.firm.kind"),
        ({"kinds": ["person"], "fields": {"mail": {"type": "email"}}}, "fields.mail.private"),
        ({"coverage": [{"name": "Us", "file": "bare.csv"}]}, "coverage[0].file: 'bare.csv' needs"),
        ({"sources": [{"file": "bare.csv"}]}, '"map": {"COLUMN": "name"}'),
    ]:
        finished = check(**keys)
        assert (finished.status, place in finished.json["error"]) == (2, True), finished


def test_check_warns_and_saves_nothing(check, cli):
    sources = [
        {"file": "robots.csv", "map": {"url": "website"}},
        {"file": "x.csv"},
        {"search": "a"},
    ]
    warnings = check(sources=sources).json["warnings"]
    assert [text.split(":")[0] for text in warnings] == ["sources[1].file", "criteria", "schedule"]
    assert cli("dataset", "check", "robotics").status == 2
    assert cli("dataset", "check", "ai_economy", "--json").json["warnings"] == []


def test_skill_prints_or_writes_the_same_text(cli, tmp_path):
    printed = cli("dataset", "skill", "AI Economy").out
    cli("dataset", "skill", "ai_economy", "--into", ".claude/skills")
    assert (tmp_path / ".claude/skills/discover-ai-economy/SKILL.md").read_text() == printed
