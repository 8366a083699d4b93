import pytest

from onlydata.hygiene.audit import audit, audit_and_fix
from onlydata.workflows.curation import edit_entity


@pytest.mark.parametrize(
    ("slug", "stored", "expected"),
    [
        ("bolt", "UAV", "Drones"),
        ("bolt", "drones", "Drones"),
        ("cog", "Other", None),
        ("cog", "Never Heard Of", None),
        ("delta", "Drones", "Arms"),
        ("delta", "UAV", "Arms"),
    ],
)
def test_a_sector_that_the_taxonomy_would_not_give_is_drift(sound_graph, slug, stored, expected):
    sound = sound_graph.entities()
    sound_graph.plant(
        f"""UPDATE od_business_lists SET sublist = '{stored}'
            WHERE business_id = {{{slug}}} AND list_slug = 'robots'"""
    )
    found = audit(sound_graph.db)
    assert not found.ok
    assert found.model_dump()["drift"] == [
        {
            "dataset": "robots",
            "sector": stored,
            "expected": expected,
            "members": 1,
            "samples": [sound[slug]["id"]],
        }
    ]
    fixed = audit_and_fix(sound_graph.db, sound_graph.actor)
    assert (fixed.ok, fixed.drift_fixed) == (True, 1)
    assert sound_graph.entities() == sound


def test_a_rule_changed_with_sql_is_applied_to_its_own_dataset_only(sound_graph):
    sound_graph.plant(
        """UPDATE od_custom_datasets SET definition = jsonb_set(definition, ARRAY['taxonomy'],
               '{{"sectors": ["Arms", "Flyers"],
                  "synonyms": {{"Drones": "Flyers", "UAV": "Flyers", "Other": "Arms"}}}}')
           WHERE slug = 'robots'"""
    )
    drift = audit(sound_graph.db).drift
    assert [(d.sector, d.expected, d.members) for d in drift] == [
        ("Drones", "Flyers", 2),
        (None, "Arms", 1),
    ]
    assert audit_and_fix(sound_graph.db, sound_graph.actor).ok
    assert sound_graph.sectors("bolt") == ["Flyers"]
    assert sound_graph.sectors("cog") == ["Arms"]
    assert sound_graph.sectors("bolt", "as_typed") == ["uav"]


def test_an_edit_that_beats_an_override_is_no_drift(sound_graph):
    edit_entity(
        sound_graph.db, sound_graph.actor, "delta", set={"sector": "Drones"}, dataset="robots"
    )
    assert sound_graph.sectors("delta") == ["Drones"]
    assert audit(sound_graph.db).ok
