import csv
from collections import defaultdict
from pathlib import Path

import pytest

from onlydata.enrich.industry import table
from onlydata.enrich.industry.by_name import type_named
from onlydata.enrich.industry.table import business_types, sic_division


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as stream:
        return [[" ".join(cell.split()) for cell in row] for row in csv.reader(stream)][1:]


def test_codes_and_titles_are_the_official_ones(shared_data):
    naics = {code: title for _, code, title in rows(shared_data / "codes/naics2022_codes.csv")}
    sic, division = {}, None
    for code, title, _ in rows(shared_data / "codes/sic1987.csv"):
        division = code if code.isalpha() else division
        sic[code] = (title, division)
    for kind in business_types():
        assert (len(kind.naics6), kind.naics_desc) == (6, naics[kind.naics6])
        assert (kind.sic_desc, sic_division(kind.sic4)) == sic[kind.sic4]


def test_the_two_codes_agree_with_the_census_crosswalk(shared_data):
    crosswalk = defaultdict(set)
    for naics, _, sic, _ in rows(shared_data / "codes/naics2002_to_sic1987.csv"):
        crosswalk[naics].add(sic.zfill(4))
    # It is of NAICS 2002, when 516110 was internet publishing and REITs had a code.
    del crosswalk["516110"]
    checked = [
        kind for kind in business_types() if kind.naics6 in crosswalk and kind.sic4 != "6798"
    ]
    apart = [
        kind.name
        for kind in checked
        if not any(
            sic.startswith(kind.sic4.rstrip("0").ljust(2, "0")) for sic in crosswalk[kind.naics6]
        )
    ]
    assert len(checked) > 250
    assert apart == []


def test_only_titles_in_use_are_kept():
    kept = [code for code, _ in rows(Path(table.__file__).with_name("code_titles.csv"))]
    used = {code for kind in business_types() for code in (kind.naics6, kind.sic4)}
    assert sorted(kept) == sorted(used)


def test_every_name_leads_to_its_own_type():
    for kind in business_types():
        assert all(kind.descriptions)
        for name in (kind.name, *kind.other_names):
            assert type_named(name) == kind, name


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" DENTISTS\xa0", "dentist"),
        ("Cosmetic dentist", "dentist"),
        ("amenity=dentist", "dentist"),
        ("point_of_interest, health, dentist", "dentist"),
        ("real_estate_agency", "real estate agency"),
        ("RealEstateAgent", "real estate agency"),
        ("Café", "coffee shop"),
        ("Pharmacies", "pharmacy"),
        ("Churches", "place of worship"),
        ("Heating & Air-Conditioning", "HVAC contractor"),
        ("Roofing Services", "roofer"),
        ("Biotech company", "biotechnology company"),
        ("Bakery; Cafe", "bakery"),
        ("Pet hotel", "pet groomer"),
        ("Restaurant service", None),
        ("Restaurant supply store", None),
        ("Seed bank", None),
        ("Publishing, Printing", None),
        ("company", None),
        ("", None),
        (" , ; --", None),
        pytest.param("dentist " * 1000, None, id="long"),
    ],
)
def test_a_type_is_read_as_sources_write_it(typed, name):
    kind = type_named(typed)
    assert (kind and kind.name) == name
