import pytest

from onlydata.identity.addresses import place_key, same_street, street_key


@pytest.mark.parametrize(
    "typed",
    [
        "12 North Main Street, Suite 200",
        "12 N. MAIN ST. STE. #200",
        "12 N Main St#200",
        "Unit 200, 12 N Main St",
    ],
)
def test_spellings_of_one_address_share_a_key(typed):
    assert street_key(typed) == "12 n main st #200"


@pytest.mark.parametrize("blank", [None, "", " , "])
def test_a_blank_has_no_key(blank):
    assert street_key(blank) is None
    assert place_key(blank) is None


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("12 Main St", "12 Main St Ste 4", True),
        ("12 Main St", "12 Main Street, Boise", True),
        ("12 Main St #4", "12 Main St, Suite 4, Boise, ID 83702-1234, USA", True),
        ("12 Main St", "12 Main St, St. Louis, MO", True),
        ("12 Main St", "12 Main St, Miami, FL 33101", True),
        ("12 Main St N.W.", "12 Main St Northwest, Washington, DC", True),
        ("27 Washington", "27 Washington Oak Park IL 60302", True),
        ("12 Main St, 3rd Floor", "12 Main St Fl 3", True),
        ("12 Main St", "14 Main St", False),
        ("12 Main St", "12 Main Ave", False),
        ("12 N Main St", "12 S Main St", False),
        ("12 Main St", "12 Main St NW", False),
        ("12 Main St", "12 Main St Ext", False),
        ("12 Oak", "12 Oak Hill Rd, Boise, ID", False),
        ("12 Oak", "12 Oak Ct", False),
        ("12 Oak", "12 Oak Hill", False),
        ("12 Highway 5", "12 Highway 55", False),
        ("12 County Rd", "12 County Rd 7", False),
        ("12 County Rd", "12 County Rd B", False),
        ("12", "12 Main St", False),
        ("12 Main St #4", "12 Main St #5", False),
        ("12 Main St Ste 200-A", "12 Main St Ste 200-B", False),
        ("12 Main St, Boise", "12 Main St, Denver", False),
        ("Suite 4", "Floor 2, Suite 4", False),
    ],
)
def test_same_street(a, b, same):
    assert same_street(street_key(a), street_key(b)) is same
    assert same_street(street_key(b), street_key(a)) is same


def test_places():
    assert place_key("St. Louis") == place_key("SAINT LOUIS")
    assert place_key("North Carolina") == place_key("N.C.")
    assert place_key("São Paulo") == place_key("Sao Paulo")
    assert place_key("North Carolina") != place_key("South Carolina")


def test_a_very_long_address_has_a_bounded_key():
    assert len(street_key("# " * 20_000)) <= 300
