import gzip
import json
import threading

import pytest

from onlydata.enrich.model import RetryLaterError
from onlydata.enrich.models.agent_readiness import MODEL, WEIGHTS
from onlydata.enrich.probes.agent_files import MCP_CARD_TYPE
from tests.fixtures._loopback import Reply
from tests.fixtures.internet import redirect

WELL = "/.well-known"
PLAIN = "<!doctype html><title>Acme</title><p>We forge anvils."
HOME = PLAIN + '<script type="application/ld+json">[{"@type": "Organization"}]</script>'
LLMS = "# Acme\n\n> Anvils.\n\n- [Docs](https://acme.example/docs)"
SITEMAP = '<?xml version="1.0"?><urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"/>'
OPENAPI = {"openapi": "3.1.0", "info": {"title": "Acme"}}
MCP = {"name": "acme", "remotes": [{"type": "streamable-http", "url": "https://acme.example/mcp"}]}
A2A = {"name": "Acme", "url": "https://acme.example/a2a", "skills": []}
SKILLS = {"skills": [{"name": "forge", "description": "Orders an anvil."}]}
CHALLENGE = Reply("Just a moment", 403, {"cf-mitigated": "challenge"})


def home_or_markdown(request):
    wants_markdown = "text/markdown" in request.headers["accept"]
    return Reply(LLMS, headers={"content-type": "text/markdown"}) if wants_markdown else HOME


EVERYTHING = {
    "/": home_or_markdown,
    "/robots.txt": "User-agent: GPTBot\nDisallow: /private\n",
    "/sitemap.xml": SITEMAP,
    "/llms.txt": LLMS,
    "/llms-full.txt": LLMS + "\nAll about anvils." * 50_000,
    "/openapi.json": OPENAPI,
    f"{WELL}/mcp/server-card.json": MCP,
    f"{WELL}/agent-card.json": A2A,
    f"{WELL}/agent-skills/index.json": SKILLS,
    f"{WELL}/api-catalog": {"linkset": [{"anchor": "https://acme.example/api"}]},
    f"{WELL}/ai-plugin.json": {"schema_version": "v1", "name_for_model": "acme", "api": {}},
}


@pytest.fixture
def scan(probe):
    return lambda **more: probe(MODEL, domain="acme.example", **more).fields


def having(status, fields):
    """The URL of each signal with this status, HTTPS aside."""
    signals = fields["agent_readiness_details"]["signals"]
    return {s["name"]: s["url"] for s in signals if s["status"] == status and s["name"] != "https"}


def test_a_site_with_everything_scores_100_and_lists_each_url(internet, scan):
    site = internet.site("acme.example", EVERYTHING)
    fields = scan()
    signals = fields["agent_readiness_details"]["signals"]
    assert fields["agent_readiness_score"] == 100
    assert {signal["name"]: signal["points"] for signal in signals} == WEIGHTS
    assert {s["url"] for s in signals} == {f"https://acme.example{path}" for path in EVERYTHING}
    assert len(site.paths) == len(EVERYTHING) + 2  # The decoy, and the home page as Markdown.


@pytest.mark.parametrize(("https", "score"), [(True, 10), (False, 0)])
def test_a_bare_site_earns_only_https(internet, scan, https, score):
    internet.site("acme.example", {"/": PLAIN}, https=https)
    fields = scan(website="http://acme.example")
    assert (fields["agent_readiness_score"], having("unknown", fields)) == (score, {})


@pytest.mark.parametrize(
    "answer",
    [
        Reply(PLAIN, headers={"content-type": "application/json"}),
        Reply(PLAIN, headers={"content-type": "text/markdown"}),
        Reply(LLMS, headers={"content-type": "text/markdown"}),
        lambda request: Reply(f"# Notes on {request.path}", headers={"content-type": "text/plain"}),
        {"ok": True},
        MCP | A2A | OPENAPI | SKILLS,
        "",
        Reply("AccessDenied", 403),
    ],
)
def test_one_answer_to_every_path_earns_nothing(internet, scan, answer):
    is_refusal = getattr(answer, "status", 200) != 200
    for host in ("acme.example", "docs.acme.example"):
        internet.site(host, {"/": PLAIN} if is_refusal else {}, default=answer)
    fields = scan()
    assert (fields["agent_readiness_score"], having("unknown", fields)) == (10, {})


def test_real_files_count_on_a_site_that_also_answers_every_other_path(internet, scan):
    internet.site("acme.example", EVERYTHING, default=HOME)
    assert scan()["agent_readiness_score"] == 100


def test_a_redirect_to_the_home_page_is_no_file(internet, scan):
    home = Reply(LLMS, headers={"content-type": "text/plain"})
    internet.site("acme.example", {"/": home, "/llms.txt": redirect("/")})
    assert having("present", scan()) == {}


@pytest.mark.parametrize(
    ("pages", "signal"),
    [
        ({"/openapi.yaml": "openapi: 3.0.3\ninfo:\n  title: Acme\n"}, "openapi"),
        ({"/v3/api-docs": json.dumps(OPENAPI | {"paths": {"/a": "x" * 400_000}})}, "openapi"),
        ({"/swagger.json": json.dumps({"paths": "x" * 400_000} | OPENAPI)}, "openapi"),
        ({f"{WELL}/mcp.json": {"serverInfo": {}, "transport": {"type": "sse"}}}, "mcp"),
        ({f"{WELL}/agent.json": b"\xef\xbb\xbf" + json.dumps(A2A).encode()}, "a2a_card"),
        ({f"{WELL}/skills/index.json": SKILLS}, "skills_index"),
        ({"/sitemap.xml": gzip.compress(SITEMAP.encode())}, "sitemap"),
        ({"/llms.txt": LLMS.replace("\n", "\r\n").encode("utf-16")}, "llms_txt"),
    ],
    ids=lambda value: value if isinstance(value, str) else next(iter(value)),
)
def test_older_paths_and_other_forms_count(internet, scan, pages, signal):
    internet.site("acme.example", {"/": PLAIN, **pages})
    assert having("present", scan()) == {signal: f"https://acme.example{next(iter(pages))}"}


def test_listed_files_count_only_if_they_are_there(internet, scan):
    spec_links = [{"href": "http://["}, {"href": "file:///spec"}, {"href": "../specs/v2"}]
    listings = {
        "/robots.txt": "Sitemap: https://cdn.example/map.xml.gz",
        f"{WELL}/api-catalog": {"linkset": [{"service-desc": spec_links}]},
        f"{WELL}/ai-catalog.json": {"entries": [{"type": MCP_CARD_TYPE, "url": "/mcp/card"}]},
        f"{WELL}/oauth-protected-resource": {"resource": "https://acme.example/mcp"},
    }
    site = internet.site("acme.example", {"/": PLAIN, **listings})
    assert set(having("present", scan())) == {"robots_txt", "api_catalog"}
    site.pages |= {"/specs/v2": OPENAPI, "/mcp/card": MCP}
    internet.site("cdn.example", {"/map.xml.gz": gzip.compress(SITEMAP.encode())})
    found = having("present", scan())
    assert [found[name] for name in ("sitemap", "openapi", "mcp")] == [
        "https://cdn.example/map.xml.gz",
        "https://acme.example/specs/v2",
        "https://acme.example/mcp/card",
    ]


def test_the_four_subdomains_are_asked_at_once_and_a_signal_counts_once(internet, scan):
    everyone = threading.Barrier(5, timeout=8)

    def once_all_are_asked(_):
        everyone.wait()
        return LLMS

    own = {"": {"/": PLAIN}, "api.": {"/openapi.json": OPENAPI}, "docs.": {"/sitemap.xml": SITEMAP}}
    for prefix in ("", "developer.", "developers.", "docs.", "api."):
        pages = own.get(prefix, {}) | {"/llms.txt": once_all_are_asked}
        internet.site(f"{prefix}acme.example", pages)
    fields = scan()
    assert fields["agent_readiness_score"] == 30
    assert having("present", fields) == {
        "llms_txt": "https://acme.example/llms.txt",
        "openapi": "https://api.acme.example/openapi.json",
    }


def test_a_subdomain_that_cannot_be_asked_is_named_and_costs_nothing(internet, scan):
    internet.site("acme.example", {"/": HOME})
    walled = internet.site("docs.acme.example", default=CHALLENGE)
    private = internet.site("api.acme.example", EVERYTHING, private=True)
    fields = scan()
    assert fields["agent_readiness_score"] == 20
    unchecked = fields["agent_readiness_details"]["unchecked"]
    assert set(unchecked) == {"docs.acme.example", "api.acme.example"}
    assert (len(walled.paths), private.paths) == (2, [])


@pytest.mark.parametrize(
    ("home", "status"),
    [
        (CHALLENGE, "blocked"),
        ("<title>This domain is for sale</title>", "parked"),
        (redirect("https://buyer.example/"), "redirected"),
        (Reply("", 404), "dead"),
    ],
)
def test_only_a_live_site_has_a_score(internet, scan, home, status):
    internet.site("acme.example", EVERYTHING | {"/": home})
    internet.site("buyer.example", EVERYTHING)
    fields = scan()
    assert "agent_readiness_score" not in fields
    assert fields["agent_readiness_details"]["status"] == status


def test_a_file_that_is_forbidden_walled_or_failing_is_unknown(internet, scan):
    pages = {
        "/robots.txt": "User-agent: *\nDisallow: /llms.txt",
        "/openapi.json": CHALLENGE,
        "/sitemap.xml": Reply("", 503),
    }
    site = internet.site("acme.example", {"/": PLAIN, "/llms.txt": LLMS, **pages})
    fields = scan()
    assert set(having("unknown", fields)) == {"llms_txt", "openapi", "sitemap"}
    assert fields["agent_readiness_score"] == 15
    assert "/llms.txt" not in site.paths


@pytest.mark.parametrize("host", ["acme.example", "docs.acme.example"])
def test_a_signal_is_not_lost_to_one_bad_answer(internet, scan, host):
    internet.site("acme.example", {"/": PLAIN, "/llms.txt": None if host == "acme.example" else ""})
    internet.site("docs.acme.example", default=Reply("", 503))
    earlier = [{"name": "llms_txt", "url": f"https://{host}/llms.txt"}]
    with pytest.raises(RetryLaterError, match="was there before"):
        scan(earlier_signals=earlier)
    assert scan(earlier_signals=earlier, last=True)["agent_readiness_score"] == 10
