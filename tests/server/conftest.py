import pytest

ROBOTS = """\
Ref No,Company Name,URL,Category,State,founded,Notes
1,Acme Robotics,https://acmerobotics.example,Arms,Idaho,1999,old friend
2,Bolt,https://www.bolt.example/,UAV,Idaho,2015,
3,Bolt SDK,https://bolt.example/sdk,Drones,Utah,2020,
4,Cog Works,cogworks.example,Widgets,Ohio,2021,
5,Sprocket Industries,https://acmerobotics.example,Arms,,,
6,360,https://360.example,Arms,Utah,,
7,,,Arms,,,
"""


@pytest.fixture
def definition():
    return {
        "slug": "robotics",
        "title": "Robotics",
        "taxonomy": {"sectors": ["Arms", "Drones"], "synonyms": {"UAV": "Drones"}},
        "fields": {"founded": {"type": "integer"}},
    }


@pytest.fixture
def robots_csv(tmp_path):
    """Four plain rows, a product, a second claim to a domain, an odd sector and an empty row."""
    path = tmp_path / "robots.csv"
    path.write_text(ROBOTS)
    return path
