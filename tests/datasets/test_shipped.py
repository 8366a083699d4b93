import pytest

from onlydata.datasets.definition import load_definition
from onlydata.shipped import shipped_folder

FOLDER = shipped_folder("datasets")


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_a_shipped_dataset_is_a_real_one(path):
    definition = load_definition(path)
    assert definition.criteria
    assert sum(bool(source.search) for source in definition.sources) >= 3
    assert definition.schedule.cron == "0 6 * * *"
    assert "/" in definition.schedule.timezone
    assert definition.taxonomy.synonyms
    assert definition.taxonomy.forbidden


def test_ai_economy_is_public_and_gives_each_sector_an_agent_role():
    definition = load_definition(FOLDER / "ai_economy.json")
    assert definition.visibility == "public"
    assert set(definition.taxonomy.agent_roles) == set(definition.taxonomy.sectors)


def test_a_shipped_file_is_named_after_its_slug():
    for path in FOLDER.glob("*.json"):
        assert load_definition(path).slug == path.stem
