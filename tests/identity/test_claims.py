import pytest

from onlydata.identity.claims import Claim, claim_on, named_after
from onlydata.identity.sites import parse_site


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("Bain & Company", "bain.example"),
        ("AI21 Labs", "ai21.example"),
        ("Scale AI, Inc. (member)", "scale.example"),
        ("Character.AI", "character.ai"),
        ("Bitly", "bit.ly"),
        ("acme.example", "acme.example"),
        ("X", "x.example"),
        ("The Home Depot", "homedepot.example"),
        ("The Hartford", "thehartford.example"),
        ("AT&T", "att.example"),
        ("Crate & Barrel", "crateandbarrel.example"),
        ("Coca Cola", "coca-cola.example"),
        ("Acme", "getacme.example"),
        ("Acme Labs", "tryacmeapp.example"),
        ("Acme", "acmehq.example"),
        ("München", "xn--mnchen-3ya.example"),
    ],
)
def test_named_after(name, domain):
    assert named_after(name, domain)


@pytest.mark.parametrize(
    ("name", "domain"),
    [
        ("Bain Vector", "bain.example"),
        ("Bain", "bainvector.example"),
        ("Acme App", "acme.example"),
        ("C++", "c.example"),
        ("AI Labs", "ai.example"),
        ("Ty", "getty.example"),
        ("Th", "thai.example"),
        ("🚀", "acme.example"),
    ],
)
def test_not_named_after(name, domain):
    assert not named_after(name, domain)


@pytest.mark.parametrize(
    ("name", "website", "claim"),
    [
        ("Acme", "acme.example", Claim.NAMED),
        ("Acme", "docs.acme.example/start", Claim.NAMED),
        ("Acme", "jo@acme.example", Claim.NAMED),
        ("Bain Vector", "bain.example", Claim.ROOT),
        (None, "acme.example", Claim.ROOT),
        ("Acme SDK", "acme.example/sdk", Claim.NONE),
        ("GitHub", "https://github.com", Claim.NAMED),
        ("GitHub", "https://github.com/acme", Claim.NONE),
        ("Acme", "https://github.com", Claim.NONE),
        (None, "https://github.com", Claim.NONE),
        ("Acme", "info@gmail.com", Claim.NONE),
        ("Acme", "acme.wordpress.com", Claim.NONE),
        ("Acme", "acme.github.io/docs", Claim.NAMED),
        ("Acme", "http://192.0.2.10", Claim.NONE),
    ],
)
def test_claim(name, website, claim):
    assert claim_on(parse_site(website), name) is claim


def test_an_excluded_domain_is_never_claimed():
    assert claim_on(parse_site("acme.example"), "Acme", {"acme.example"}) is Claim.NONE
