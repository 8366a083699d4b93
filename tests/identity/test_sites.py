import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from onlydata.identity.sites import parse_site, placeholder_name


@pytest.mark.parametrize(
    "typed",
    [
        " HTTPS://WWW.Acme.Example/ ",
        '"acme.example"',
        "'acme.example'",
        "“acme.example”",
        "<https://acme.example>",
        "(acme.example)",
        "https:// acme.example",
        "http:\\\\acme.example",
        "www. acme.example",
        "acme .example",
        "Website: acme.example.",
        "acme.example (main site)",
        "acme.example:443",
        "https://jo:secret@acme.example",
        "acme.example/?utm_source=x&gclid=1#top",
        "acme.example, other.example",
        "acme.example/;other.example",
        "acme.example | other.example",
        "acme.example / other.example",
        "acme.example and other.example",
        "https://acme.example/ https://other.example/",
        "acme.example\nother.example",
        '["https:\\/\\/acme.example\\/", "https://other.example"]',
        "['acme.example', 'other.example']",
        "[acme.example, other.example]",
    ],
)
def test_a_home_page_as_people_type_it(typed):
    site = parse_site(typed)
    assert (site.domain, site.url_key, site.is_root) == ("acme.example", "acme.example/", True)
    assert re.fullmatch(r"https?://(www\.)?acme\.example/?(#top)?", site.url)


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "[]",
        "Yes",
        "3.5",
        "@acme",
        "@acme.example",
        "Acme Inc.",
        "coming soon",
        "javascript:alert(1)",
        "JavaScript://acme.example/%0Aalert(1)",
        "data:text/html,acme.example",
        "ftp://acme.example",
        "sip:jo@acme.example",
        "http://localhost:3000",
        "acme.example:99999",
        "www.best dental.example",
        "acme dental.example",
        "ac\0me.example",
    ],
)
def test_text_that_is_no_web_address(typed):
    assert parse_site(typed) is None


@pytest.mark.parametrize("typed", ["192.0.2.10", "http://[2001:db8::1]:8080/", "http://a.local"])
def test_an_address_without_a_domain(typed):
    site = parse_site(typed)
    assert (site.domain, site.is_root) == (None, False)


@pytest.mark.parametrize(
    ("typed", "is_root"),
    [
        ("www2.acme.example", True),
        ("acme.example/en-US/", True),
        ("acme.example/us/en/home.html", True),
        ("acme.example/index.php?lang=de", True),
        ("acme.example/about-us/careers", True),
        ("www.investors.acme.example/overview/default.aspx", True),
        ("info@acme.example", True),
        ("jo@acme.example", False),
        ("acme.example/sdk", False),
        ("acme.example/ai", False),
        ("acme.example/en/sdk", False),
        ("acme.example/?product=7", False),
        ("docs.acme.example", False),
        ("stock.acme.example", False),
        ("jobs.acme.example/other-firm", False),
    ],
)
def test_root(typed, is_root):
    assert parse_site(typed).is_root is is_root


def test_different_pages_have_different_keys():
    pages = ["/a", "/A", "/a?id=1", "/a?id=2", ":8080/a", "/Jo Bakery", "/Jo Plumbing"]
    pages += ["/" + "x" * 500, "/" + "x" * 501]
    typed = [f"acme.example{page}" for page in pages] + ["jo@acme.example", "al@acme.example"]
    assert len({parse_site(text).url_key for text in typed}) == len(typed)


def test_escaped_and_plain_paths_share_a_key():
    assert parse_site("acme.example/café/").url_key == parse_site("acme.example/caf%c3%a9").url_key


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        ("https://www.acme.example/en/", "acme.example"),
        ("https://docs.acme.example/", "docs.acme.example"),
        ("https://www.acme.example/café/?id=1", "acme.example/café"),
        ("acme.example/%1b%00", "acme.example/%1B%00"),
        ("mailto:Jo@acme.example", "jo@acme.example"),
    ],
)
def test_placeholder_name(typed, name):
    assert placeholder_name(parse_site(typed)) == name


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.sampled_from(["acme.example/", "http://acme.example?", "acme.example#"]), st.text())
def test_any_page_gives_a_safe_link_and_a_bounded_key(start, rest):
    site = parse_site(start + rest * 20)
    assert re.fullmatch(r"https?://acme\.example[\w%/?#:@!$&()*+,;=.~-]*", site.url, re.ASCII)
    assert "/" in site.url_key
    assert len(site.url_key.encode()) <= 300
