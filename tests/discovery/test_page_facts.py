import pytest

from onlydata.discovery.page_facts import PageFacts
from onlydata.discovery.visits import Visit
from onlydata.outside.documents import Document, Link


def facts(text="", **more):
    return PageFacts([Visit("https://acme.example/", document=Document(text, **more))])


@pytest.mark.parametrize(
    ("kind", "page", "given", "invented"),
    [
        ("phone", "Call (208) 555–0142 today", "+1 208 555 0142", "+1 986 555 0142"),
        ("phone", "+1.208.555.0142", "208-555-0142", "208-555-0143"),
        ("phone", "555-0142 ext. 12", "555 0142 x12", "208-555-0142"),
        ("phone", "020 7946 0018", "+44 (0)20 7946 0018", "020 7946 0018, 020 7946 0019"),
        ("phone", "+49 30 901820", "030 901820", "call us"),
        (
            "address",
            "12 N. Main Street, Suite 4\nBoise",
            "12 North Main St #4, Boise",
            "2 N Main St",
        ),
        ("address", "12 Main St\nBoise, ID 83702", "12 Main St, Boise, Idaho", "12 Main St, Nampa"),
        ("address", "P.O. Box 7", "PO Box 7", "PO Box 71"),
        ("place", "Saint Louis, Missouri", "St. Louis", "Louisville"),
        ("place", "Made in New York. CALL OR WRITE", "NY", "Oregon"),
        ("place", "Portland, OR", "Oregon", "ME"),
        ("place", "München", "Munchen", "Berlin"),
        ("place", "Made in the U.S.A.", "United States", "UK"),
        ("place", "London, UK. CONTACT US", "United Kingdom", "US"),
        ("place", "本社は東京都にあります", "東京都", "大阪"),
        ("words", "Co-Founder and C.E.O.", "CEO & Cofounder", "CTO & Cofounder"),
        ("words", "Cofounder, Vice President", "Co-Founder / VP", "VP of Sales"),
        ("words", "VP, Sales", "VP of Sales", "Head of Sales"),
        ("words", "CEO", "Chief Executive Officer", "Chief Officer"),
        ("words", "当社の代表取締役です", "代表取締役", "会長"),
        ("domain", "Part of big.example.", "big.example", "ig.example"),
    ],
)
def test_a_value_is_found_in_other_spellings_and_its_neighbour_is_not(kind, page, given, invented):
    has = getattr(facts(page), f"has_{kind}")
    assert (has(given), has(invented)) == (True, False)


def test_links_and_structured_data_count():
    address = {"streetAddress": "12 Main St", "addressLocality": "Boise", "addressCountry": "US"}
    page = facts(
        links=[Link("tel:%2B12085550142", "Call"), Link("https://www.big.example/a", "Owner")],
        json_ld=[{"@type": "Organization", "address": address}],
    )
    assert page.has_phone("208 555 0142") and page.has_domain("big.example")
    assert page.has_address("12 Main Street, Boise, USA")
