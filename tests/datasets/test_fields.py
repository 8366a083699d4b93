import re

import pytest

from onlydata.datasets.fields import FieldRule, parse_field
from onlydata.errors import InputError


@pytest.mark.parametrize(
    ("rule", "typed", "stored"),
    [
        ({}, " 00123 ", "00123"),
        ({}, 360, "360"),
        ({"type": "integer"}, "1,200", 1200),
        ({"type": "integer"}, "2015.0", 2015),
        ({"type": "integer"}, 0, 0),
        ({"type": "integer"}, "9007199254740993", 9007199254740993),
        ({"type": "number"}, "−1\u00a0200.5", -1200.5),
        ({"type": "number"}, "1.5E+06", 1_500_000),
        ({"type": "boolean"}, "Yes", True),
        ({"type": "boolean"}, False, False),
        ({"type": "date"}, "2025-12-07 00:00:00", "2025-12-07"),
        ({"type": "date"}, "07 Dec 2025", "2025-12-07"),
        ({"type": "date"}, "December 7, 2025", "2025-12-07"),
        ({"type": "date"}, "25/12/2025", "2025-12-25"),
        ({"type": "url"}, "acme.example/team", "https://acme.example/team"),
        ({"type": "email"}, "mailto:Info@ACME.example", "Info@acme.example"),
        ({"enum": ["Team Lead", "Agent"]}, "team  lead", "Team Lead"),
        ({"type": "integer", "enum": [1, 2]}, "2.0", 2),
        ({"pattern": r"\d{5}"}, "83702", "83702"),
    ],
)
def test_a_value_is_read_as_people_type_it(rule, typed, stored):
    value = parse_field("f", FieldRule(**rule), typed)
    assert (value, type(value)) == (stored, type(stored))


@pytest.mark.parametrize(
    ("rule", "typed", "cause"),
    [
        ({}, ["a", "b"], "not a single string"),
        ({}, "x" * 10_001, "longer than 10,000"),
        ({"type": "integer"}, "3.5", "not a whole number"),
        ({"type": "integer"}, True, "not a number"),
        ({"type": "number"}, "1,5", "not a number"),
        ({"type": "number"}, "0,500", "not a number"),
        ({"type": "number"}, float("nan"), "not a number"),
        ({"type": "number"}, "1e999", "too large"),
        ({"type": "boolean"}, "maybe", "not true, false"),
        ({"type": "date"}, "03/04/2025", "2025-03-04 or 2025-04-03"),
        ({"type": "date"}, "2025-02-30", "not a date"),
        ({"type": "url"}, "javascript:alert(1)", "not a web address"),
        ({"type": "url"}, "info@acme.example", "not a web address"),
        ({"type": "email"}, "acme.example", "not an email"),
        ({"enum": ["Agent", "Broker"]}, "Owner", "not one of Agent, Broker"),
        ({"pattern": r"\d{5}"}, "837021", "does not match"),
        ({"pattern": "(a+)+"}, "a" * 200 + "b", "does not match"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_refusal_names_the_field_and_the_cause(rule, typed, cause):
    with pytest.raises(InputError, match=f"^founded: .*{re.escape(cause)}"):
        parse_field("founded", FieldRule(**rule), typed)
