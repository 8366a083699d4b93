import csv
from pathlib import Path

import pytest

from onlydata.identity.domains import domain_label, is_platform, registrable_domain

with (Path(__file__).parents[1] / "cases/domains.csv").open(encoding="utf-8", newline="") as file:
    CASES = list(csv.DictReader(file))


@pytest.mark.parametrize("case", CASES, ids=[case["why"] for case in CASES])
def test_registrable_domain(case):
    assert registrable_domain(case["input"]) == (case["domain"] or None)


@pytest.mark.parametrize("domain", ["acme.example", "acme.test"])
def test_reserved_endings_are_domains(domain):
    assert registrable_domain(f"https://shop.{domain}/a") == domain


@pytest.mark.parametrize(
    ("domain", "label"),
    [
        ("acme.co.uk", "acme"),
        ("jo-example.github.io", "jo-example"),
        ("xn--mnchen-3ya.de", "münchen"),
        ("xn--0.example", "xn--0"),
    ],
)
def test_label(domain, label):
    assert domain_label(domain) == label


@pytest.mark.parametrize("domain", ["github.com", "gmail.com", "bit.ly", "yahoo.co.uk", "yelp.de"])
def test_platforms(domain):
    assert is_platform(domain)


@pytest.mark.parametrize("domain", ["acme.example", "jo.github.io", "live.example", "outlook.ai"])
def test_other_domains_are_not_platforms(domain):
    assert not is_platform(domain)
