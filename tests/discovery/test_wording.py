from decimal import Decimal

import pytest

from onlydata.discovery.wording import Text, figures

PAGE = Text(
    "ContactAcme’s team — “the ﬁrst” in Straße™ 7 –\nwas unprofitable.\n"
    "Founded2019. We have 25 shops and 1,500 staff. 私たちはロボットを作ります"
)


@pytest.mark.parametrize(
    "quote",
    [
        'acme\'s TEAM -- "the first"',
        "“in strasse 7 - was un\u00adprofitable”",
        "…Founded 2019. We\u00a0have 25 sho…",
        "and 1,500 staff.",
        "ロボットを作ります",
    ],
)
def test_a_quote_is_found_whatever_its_typography(quote):
    assert PAGE.holds(quote)


@pytest.mark.parametrize(
    "quote",
    [
        "5 shops",
        "500 staff",
        "We have 2",
        "and 1",
        "profitable",
        "We have … shops",
        "1.500 staff",
        "",
    ],
)
def test_a_quote_that_says_something_else_is_not(quote):
    assert not PAGE.holds(quote)


@pytest.mark.parametrize(
    ("name", "text", "is_named"),
    [
        ("The Acme Co., Inc.", "Acme's robots", True),
        ("Black and Décker", "BLACK & DECKER", True),
        ("Open AI", "About OpenAI.", True),
        ("Joe's Diner", "Joe’s\nDiner", True),
        ("Example Team (Compass)", "The Example Team", True),
        ("山田電機株式会社", "当社山田電機は", True),
        ("Ann Lee", "Joann Lee and Ann Leeds", False),
        ("Scale AI", "at scale", False),
        ("Acme Robotics", "Acme sells robotics", False),
        ("!!!", "Hello", False),
    ],
)
def test_names(name, text, is_named):
    assert Text(text).names(name) is is_named


def test_figures_as_people_write_them():
    stated = figures("Twelve shops, 1,200 staff, 3 400 parts, $2.5 million and 4,5 stars")
    assert stated >= {12, 1200, 3400, 2_500_000, Decimal("4.5")}
    assert not stated & {25, 200, 5}
    assert figures("version 1.2.3") == set()
