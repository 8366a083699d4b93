"""A Boise morning, then a claim, an opt-in and an erasure in a browser. Nobody here is real."""

from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from tests.fixtures.llm import tool_use, turn, web_search

BOISE = "boise_real_estate"
LENA, OMAR, RAVI = "Lena Marwick", "Omar Vexley", "Ravi Fennimark"
SITE = "https://depot.example"
ABOUT_LENA = f"{LENA}, Broker, has 12 years in Boise and 7 listings. Write to lena@depot.example"
ABOUT_OMAR = f"{OMAR}, Agent, works with {LENA}. Call 208-555-0142 or desk@depot.example"
ABOUT_DEPOT = f"Depot Realty sells homes in Boise, led by {LENA}"
PAGES = {
    "/": f"<title>Depot Realty</title><p>{ABOUT_DEPOT}. Ask front@depot.example</p>",
    "/lena-marwick": f"<h1>Depot Realty</h1><p>{ABOUT_LENA}</p>",
    "/omar": f"<h1>Depot Realty</h1><p>{ABOUT_OMAR}</p>",
    "/team": f"<p>{LENA}, Broker</p><p>{RAVI}, Agent</p><p>ravi@depot.example</p>",
}
DROPPED = ("desk@", "front@", "ravi@", "guessed@", "555-0142")


def agent(name, role, path, quote, **fields):
    evidence = [{"url": SITE + path, "quote": quote}]
    brokerage = {"brokerage": "Depot Realty", "brokerage_domain": "depot.example"}
    return {"name": name, "role": role, **brokerage, "evidence": evidence, **fields}


def research():
    depot = {"name": "Depot Realty", "website": SITE, "sector": "Boutique Brokerages"}
    depot["evidence"] = [{"url": SITE, "quote": ABOUT_DEPOT}]
    agents = [
        agent(LENA, "Broker", "/lena-marwick", ABOUT_LENA, email="lena@depot.example")
        | {"years_active": 12, "current_listings": f"7 ({SITE}/lena-marwick)"},
        agent(OMAR, "Agent", "/omar", ABOUT_OMAR, email="guessed@depot.example"),
    ]
    return [
        turn(*web_search(f"{LENA} Boise", SITE), tool_use("add_entities", records=[depot])),
        turn(tool_use("add_entities", records=agents, kind="person")),
        turn(f"Found {LENA} at Depot Realty."),
    ]


def dump(graph):
    """Every row of every table in the database, as PostgreSQL writes it out."""
    with graph.db.snapshot() as conn:
        tables = conn.execute(
            """SELECT format('%I.%I', schemaname, tablename) FROM pg_tables
               WHERE schemaname NOT IN ('pg_catalog', 'information_schema')"""
        ).fetchall()
        rows = []
        for (table,) in tables:
            with conn.cursor().copy(f"COPY {table} TO STDOUT") as copy:
                rows += [f"{table} {bytes(row).decode().lower()}" for row in copy]
    return rows


def test_found_claimed_shared_erased_and_never_found_again(
    cli, graph, people, internet, anthropic_api, mailbox, serving, new_page, monkeypatch
):
    def holding(*texts):
        return [row for row in dump(graph) if any(text in row for text in texts)]

    def morning():
        anthropic_api.script(research())
        with ThreadPoolExecutor() as beside:  # Playwright holds this thread's event loop.
            finished = beside.submit(cli, "run", BOISE, "--json").result()
        assert (finished.status, anthropic_api.refusals) == (0, []), finished.json["steps"]
        # The models that would load the embedding model, or ask the scripted LLM, stay out.
        with monkeypatch.context() as without_llm:
            without_llm.delenv("ONLYDATA_ANTHROPIC_API_KEY")
            assert cli("work", "--model", "verification", "--model", "team").status == 0

    for name, value in (internet.env() | anthropic_api.env()).items():
        monkeypatch.setenv(name, value)
    internet.site("depot.example", PAGES)
    morning()
    assert people.names() == [LENA, OMAR]
    assert any(RAVI in review.question for review in graph.reviews("person"))
    assert holding("lena@depot")
    assert holding(*DROPPED) == []

    with serving(graph.db, smtp_url=mailbox.url) as served:
        lena, curator = new_page(), new_page()

        def follow_link(button):
            lena.goto(f"{served.url}/people/lena-marwick")
            lena.get_by_label("Your email").fill("lena@depot.example")
            lena.get_by_role("button", name=button).click()
            expect(lena.get_by_role("heading", name="Check your mail")).to_be_visible()
            lena.goto(mailbox.link("lena@depot.example"))
            lena.get_by_role("button", name="Continue").click()

        def feed():
            return served.client().get("/api/coop/profiles")

        follow_link("Claim this profile")
        expect(lena.get_by_role("heading", name="Your address is confirmed")).to_be_visible()
        curator.goto(served.sign_in_link())
        curator.goto(f"{served.url}/review?kind=claim")
        curator.get_by_role("button", name="Accept").click()
        expect(curator.get_by_role("status")).to_contain_text("accepted")
        assert people.get("lena-marwick")["claim_state"] == "verified"

        follow_link("Mail me a link")
        lena.get_by_label("About you").fill("I sell <old> houses.")
        lena.get_by_role("button", name="Save details").click()
        expect(lena.get_by_role("status")).to_be_visible()
        assert feed().json()["items"] == []
        lena.get_by_role("button", name="Share my profile").click()
        expect(lena.get_by_role("button", name="Stop sharing")).to_be_visible()
        [shared] = feed().json()["items"]
        assert (shared["name"], shared["description"]) == (LENA, "I sell <old> houses.")
        assert "lena@" not in feed().text

        lena.get_by_label("I understand").check()
        lena.get_by_role("button", name="Erase my profile").click()
        expect(lena.get_by_role("heading", name="Your profile is erased")).to_be_visible()
        assert feed().json()["items"] == []
        assert served.client().get("/people/lena-marwick").status_code == 404

    assert holding("lena", "marwick", *DROPPED) == []
    graph.sql("UPDATE od_enrichment_results SET expires_at = now() RETURNING 1")
    morning()
    assert (people.names(), holding("lena", "marwick", *DROPPED)) == ([OMAR], [])
    graph.assert_sound()
