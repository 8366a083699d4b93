from datetime import date

import pytest

from onlydata.enrich.model import HomePage, RetryLaterError
from onlydata.enrich.models import canonical_url, verification
from onlydata.enrich.probes import home_page
from tests.fixtures._loopback import Reply
from tests.fixtures.internet import redirect

HOME = """<html><head><title>Acme</title><meta name="description" content="Anvils for cartoons.">
<script src="https://ct.captcha-delivery.com/c.js"></script></head><body><p>We forge anvils."""
CHALLENGE = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})


@pytest.fixture
def verify(probe):
    def run(website="https://acme.example", domain="acme.example", **more):
        owned = {"domain": domain} if domain else {}
        return probe(verification.MODEL, website=website, **owned, **more)

    return run


@pytest.fixture
def follow(probe):
    return lambda typed, **more: probe(canonical_url.MODEL, website_raw=typed, name="Acme", **more)


def status_of(result):
    return result.fields["domain_status"]


def test_a_live_site_gives_its_home_page_whatever_page_the_row_named(internet, verify):
    internet.site("acme.example", {"/": HOME})
    result = verify("http://careers.acme.example/jobs")
    assert status_of(result) == "live"
    assert date.fromisoformat(result.fields["domain_last_checked"])
    assert result.page == HomePage(
        "https://acme.example/", "Acme", "Anvils for cartoons.", "We forge anvils."
    )


@pytest.mark.parametrize(
    ("typed", "host", "https", "reached"),
    [
        ("acme.example", "www.acme.example", True, "https://www.acme.example/"),
        ("www.acme.example", "acme.example", True, "https://acme.example/"),
        ("acme.example", "acme.example", False, "http://acme.example/"),
        ("app.acme.example", "app.acme.example", True, "https://app.acme.example/"),
    ],
)
def test_a_site_is_found_under_the_spelling_that_works(
    internet, verify, follow, typed, host, https, reached
):
    internet.site(host, {"/": HOME}, https=https)
    assert verify(typed).page.url == follow(typed).fields["website"] == reached


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (CHALLENGE, "blocked"),
        (Reply("", 202, {"x-amzn-waf-action": "challenge"}), "blocked"),
        (Reply("Forbidden", 403), "blocked"),
        (Reply("Slow down", 429), "blocked"),
        (Reply("Gone", 410), "dead"),
        ('<script>window.onload=function(){window.location.href="/lander"}</script>', "parked"),
        ("<title>acme.example is for sale</title>", "parked"),
        (redirect("https://www.hugedomains.com/domain_profile.cfm?d=acme"), "parked"),
        (redirect("https://buyer.example/"), "redirected"),
        (redirect("https://walled.example/"), "redirected"),
        ('<meta http-equiv="refresh" content="0; url=https://buyer.example/">', "redirected"),
    ],
)
def test_what_answers_in_place_of_a_site(internet, verify, follow, answer, status):
    internet.site("acme.example", default=answer)
    internet.site("buyer.example", {"/": HOME})
    internet.site("walled.example", default=CHALLENGE)
    result = verify()
    assert status_of(result) == status
    assert result.reason
    # Another's page is dropped, and the last one read outlasts a wall or an outage.
    assert result.page is None if status in ("blocked", "dead") else not result.page.text
    moved = follow("acme.example")
    assert bool(moved.proposal) == (status == "redirected")
    assert moved.fields.get("website") == ("https://acme.example/" if status == "blocked" else None)


def test_parking_name_servers_mean_parked_whatever_the_page_says(internet, verify):
    site = internet.site("acme.example", {"/": HOME})
    internet.dns("acme.example", NS="ns1.sedoparking.com.")
    assert (status_of(verify()), site.paths) == ("parked", [])


def test_a_site_that_forbids_robots_is_blocked_and_left_alone(internet, verify):
    site = internet.site("acme.example", {"/": HOME, "/robots.txt": "User-agent: *\nDisallow: /"})
    assert (status_of(verify()), site.paths) == ("blocked", ["/robots.txt"])


def test_a_name_without_a_public_address_is_dead(internet, verify):
    assert status_of(verify()) == "dead"
    site = internet.site("acme.example", {"/": HOME}, private=True)
    assert (status_of(verify()), site.paths) == ("dead", [])


@pytest.mark.parametrize("answer", [Reply(HOME, delay=5), Reply("", 502), None, redirect("/")])
def test_one_failure_is_not_death_but_every_attempt_failing_is(
    internet, verify, monkeypatch, answer
):
    monkeypatch.setattr(home_page, "TIMEOUT_SECONDS", 0.3 if getattr(answer, "delay", 0) else 15)
    internet.site("acme.example", {"/": answer})
    with pytest.raises(RetryLaterError, match=r"acme\.example"):
        verify()
    assert status_of(verify(last=True)) == "dead"


def test_a_silent_site_is_dead_only_if_another_answers(internet, verify):
    internet.site("acme.example", https=False, default=lambda _: None)
    internet.site("bolt.example", {"/": HOME})
    with pytest.raises(RetryLaterError, match="No other site shows"):
        verify(last=True)
    assert status_of(verify(last=True, witnesses=["https://bolt.example/"])) == "dead"


def test_a_failing_resolver_never_makes_a_site_dead(internet, verify):
    internet.dns("acme.example", fail="SERVFAIL")
    with pytest.raises(RetryLaterError, match="DNS failed"):
        verify(last=True)


def test_a_certificate_that_we_cannot_verify_never_makes_a_site_dead(internet, verify):
    site = internet.site("acme.example", {"/": HOME}, http=False)
    site.tls = internet.site("other.example").tls
    with pytest.raises(RetryLaterError, match="certificate"):
        verify(last=True)


def test_a_page_without_a_domain_of_its_own_is_kept_only_if_it_is_not_the_owners(internet, verify):
    pages = {"/": HOME, "/sdk": "<title>SDK</title>", "/old": redirect("/"), "/login": "Sign in"}
    internet.site("acme.example", pages | {"/app": redirect("/login")})
    titles = [verify(f"acme.example{p}", None).page.title for p in ("/sdk", "/", "/old", "/app")]
    assert titles == ["SDK", None, None, None]


def test_json_ld_describes_the_company_when_no_meta_tag_does(internet, verify):
    graph = """{"@graph": [{"@type": "Product", "description": "One anvil."},
        {"@type": ["LocalBusiness"], "description": "A forge\\u0000\\n in town."}]}"""
    internet.site("acme.example", {"/": f'<script type="application/ld+json">{graph}</script>'})
    assert verify().page.description == "A forge in town."


def test_only_the_start_of_a_huge_page_is_kept_and_none_of_a_binary_one(internet, verify):
    site = internet.site("acme.example", {"/": "<p>" + "anvil " * 400_000})
    assert len(verify().page.text) == home_page.TEXT_CHARACTERS
    site.pages["/"] = Reply(b"%PDF-1.7\0\xff", headers={"content-type": "application/pdf"})
    assert (status_of(verify()), verify().page.text) == ("live", "")


@pytest.mark.parametrize(
    ("typed", "website"),
    [
        (" HTTP://Acme.example ", "https://www.acme.example/en/"),
        ("acme.example/tracked", "https://www.acme.example/shop?id=7"),
        ("acme.example/stub", "https://www.acme.example/shop"),
        ("www.acme.example/shop#/anvils", "https://www.acme.example/shop#/anvils"),
        ("acme.example/retired-product", None),
        ("acme.example/members", None),
        ("acme.example/missing", None),
        ("not a site", None),
    ],
)
def test_the_website_is_where_the_typed_address_leads(internet, follow, typed, website):
    www = "https://www.acme.example"
    internet.site("www.acme.example", {"/en/": HOME, "/shop": HOME, "/login": "Sign in"})
    internet.site("sso.example", {"/login": "Sign in"})
    pages = {
        "/": redirect(f"{www}/en/", 302),
        "/tracked": redirect(f"{www}/shop?utm_source=old&PHPSESSID=abc&id=7"),
        "/stub": f'<meta http-equiv="refresh" content="0;URL={www}/shop">',
        "/retired-product": redirect(f"{www}/en/"),
        "/members": redirect("https://sso.example/login"),
    }
    internet.site("acme.example", pages)
    result = follow(typed)
    assert (result.fields.get("website"), result.proposal) == (website, None)


def test_a_move_to_another_domain_is_only_proposed(internet, follow):
    internet.site("acme.example", default=redirect("https://new.example/?utm_source=acme"))
    internet.site("new.example", {"/": HOME})
    result = follow("acme.example")
    assert (result.fields, result.proposal.fields) == ({}, {"website": "https://new.example/"})
    assert "Has Acme moved to new.example?" in result.proposal.question
