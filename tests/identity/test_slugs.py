import re
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlydata.identity.slugs import slug_base, slug_candidates


@pytest.mark.parametrize(
    ("name", "slug"),
    [
        ("A Cut Above Barber Shop", "a-cut-above-barber-shop"),
        ("Lowe’s Café, Inc.", "lowes-cafe-inc"),
        ("Character.AI", "character-ai"),
        ("co_12", "co-12"),
        ("C++", "c-plus-plus"),
        ("C#", "c-sharp"),
        ("Москва", "moskva"),
        ("百度", "bai-du"),
        ("🚀", "unnamed"),
    ],
)
def test_slug_base(name, slug):
    assert slug_base(name) == slug


@settings(derandomize=True, database=None, deadline=None)
@given(st.text(), st.sampled_from([1, 100]))
def test_any_name_gets_a_slug(text, repeats):
    slug = slug_base(text * repeats)
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", slug)
    assert len(slug) <= 80


@pytest.mark.parametrize(
    ("domain", "city", "state", "suffixes"),
    [
        (None, None, None, ["2", "3", "4"]),
        ("sierra.example", None, None, ["example", "2"]),
        ("tjx.example", None, None, ["tjx", "tjx-example", "2"]),
        (None, "Twin Falls", "ID", ["twin-falls", "twin-falls-id", "2"]),
        (None, None, "ID", ["id", "2"]),
    ],
)
def test_meaningful_suffixes_come_before_numbers(domain, city, state, suffixes):
    expected = ["sierra", *(f"sierra-{suffix}" for suffix in suffixes)]
    candidates = slug_candidates("sierra", domain=domain, city=city, state=state)
    assert list(islice(candidates, len(expected))) == expected
