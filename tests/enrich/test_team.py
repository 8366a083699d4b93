"""The `team` model on loopback sites."""

import json

from tests.fixtures.internet import Reply, redirect

DANA, TOM, LENA = "Dana Quillfeather", "Tom Harrowgate", "Lena Marwick"


def staged(graph):
    fields = (review.evidence["fields"] for review in graph.reviews("person"))
    return {each["name"]: each["title"] for each in fields}


def test_people_on_the_companys_own_pages_are_staged_once(graph, people, internet, enrich):
    pages = {
        "/": '<a href="/x/7">Who we are</a><a href="https://globex.example/team">Team</a>',
        "/x/7": '<a href="/x/our-people.html">More</a>',
        "/x/our-people.html": f"<p>{DANA}, Co-Founder</p><p>dana@acme.example</p>",
        "/leadership": f"<p>{TOM}, CFO</p><p>{DANA}, CEO</p>",
        "/team": redirect("https://globex.example/team"),
        "/about": f"<p>{LENA}, CTO</p>",
        "/robots.txt": "User-agent: *\nDisallow: /about",
    }
    site = internet.site("acme.example", pages)
    internet.site("globex.example", {"/team": "<p>Omar Vexley, CEO</p>"})
    graph.load("Acme, acme.example", "Siteless")
    enrich(internet.settings(), "team")
    assert (staged(graph), people.names()) == ({DANA: "Co-Founder", TOM: "CFO"}, [])
    assert "/about" not in site.paths
    assert not people.tables_holding("dana@")

    for review in graph.reviews("person"):
        graph.decide(review, "accept" if DANA in review.question else "reject")
    assert people.links("dana-quillfeather", "relationship_type", "source") == {
        "Acme": ("cofounder", "company_team_extraction")
    }
    graph.sql("UPDATE od_enrichment_results SET expires_at = now() - '1 s'::interval RETURNING 1")
    assert enrich(internet.settings(), "team").done == 1
    assert (staged(graph), enrich.tasks("team")) == ({}, [])


def test_a_site_that_hangs_up_is_tried_again(graph, internet, enrich):
    site = internet.site("acme.example", {"/": "Acme", "/team": None, "/about": Reply("", 404)})
    graph.load("Acme, acme.example")
    enrich(internet.settings(), "team")
    assert [task["attempts"] for task in enrich.tasks("team")] == [1]
    site.pages["/team"] = f"<p>{DANA}, CEO</p>"
    enrich.retry_now()
    enrich(internet.settings(), "team")
    assert staged(graph) == {DANA: "CEO"}


def test_an_llm_reads_prose_and_cannot_add_to_it(graph, internet, enrich, anthropic_api):
    prose = f"<p>{LENA} has been our chief engineer for years, as {TOM} knows.</p>"
    internet.site("acme.example", {"/": "Acme", "/about": prose})
    graph.load("Acme, acme.example")
    enrich(internet.settings(), "team")
    assert (staged(graph), len(enrich.tasks("team_prose"))) == ({}, 1)

    said = {
        LENA: "Chief Engineer",
        "Omar Vexley": "chief engineer",
        TOM: "CEO",
        "Lena Mar": "chief",
    }
    answer = {"people": [{"name": name, "title": title} for name, title in said.items()]}
    anthropic_api.script([json.dumps(answer | {"reason": "It says so.", "confidence": 0.9})])
    enrich(anthropic_api.settings(), "team")
    assert (staged(graph), anthropic_api.refusals) == ({LENA: "Chief Engineer"}, [])
