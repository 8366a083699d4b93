import csv
import io

from onlydata_server.web.pages import figures, members


def every_page(reader, path):
    names = []
    while path:
        page = reader.page(path)
        names += [each.text for each in page.select("main a.name")]
        path = (page.select_one("a[rel=next]") or {}).get("href")
    return names


def test_a_list_is_browsed_searched_filtered_and_sorted(robots, stranger):
    rows = stranger.texts("/lists/robots", "tr.group, a.name")
    assert rows == ["Arms", "Acme", "Acme SDK", "Drones", "Bolt", "No sector", "Cog"]
    for query, names in {
        "sector=drones": ["Bolt"],
        "q=welding": ["Acme"],
        "filter=stage:seed&filter=": ["Bolt"],
        "filter=stage:&sector=Arms": ["Acme SDK"],
        "sort=-founded": ["Bolt", "Acme", "Acme SDK", "Cog"],
        "kind=person": ["Pat Madeup"],
        "kind=person&view=new": ["Pat Madeup"],
    }.items():
        assert stranger.names(f"/lists/robots?{query}") == names, query
    coverage = stranger.texts("/lists/robots", ".coverage .heading")
    assert {"Trade register50% of 8", "Founded50% / 90%"} <= set(coverage)


def test_pages_of_a_list_miss_and_repeat_nobody(robots, stranger, monkeypatch):
    robots.load("Dyno, dyno.example", dataset="robots", file="more.csv")
    robots.sql("UPDATE od_custom_rows SET added_at = '2020-01-01' WHERE entity_id = 1 RETURNING 1")
    monkeypatch.setattr(members, "PAGE_SIZE", 1)
    assert every_page(stranger, "/lists/robots") == ["Acme", "Acme SDK", "Bolt", "Cog", "Dyno"]
    assert every_page(stranger, "/lists/robots?sector=Arms") == ["Acme", "Acme SDK"]
    by_name = every_page(stranger, "/lists/robots?sort=name")
    assert by_name == ["Acme", "Acme SDK", "Bolt", "Cog", "Dyno"]
    assert every_page(stranger, "/lists/robots?sort=-name") == by_name[::-1]
    newest, *rest = every_page(stranger, "/lists/robots?view=new")
    assert (newest, sorted(rest)) == ("Dyno", ["Acme SDK", "Bolt", "Cog"])
    assert "New this week4" in stranger.texts("/lists/robots", ".sectors a")


def test_a_wrong_address_names_its_fault(robots, stranger):
    for path, status, words in [
        ("/lists/targets", 404, "There is no dataset"),
        ("/lists/robots?sector=Legs", 404, "Arms, Drones"),
        ("/lists/robots?sort=margin", 404, "There is no field"),
        ("/lists/robots?filter=founded:old", 400, "a number"),
        ("/lists/robots?cursor=abc", 400, "cursor"),
        ("/lists/robots?kind=dog", 400, "kind"),
        ("/lists/robots/export?format=pdf", 400, "format"),
        (f"/?q={'a' * 501}", 400, "500 characters"),
    ]:
        answer = stranger.client.get(path)
        assert (answer.status_code, words in answer.text) == (status, True), (path, answer.text)


def test_an_export_holds_what_its_reader_may_see(robots, stranger, curator):
    def acme(reader):
        answer = reader.client.get("/lists/robots/export")
        assert answer.headers["content-disposition"] == 'attachment; filename="robots.csv"'
        rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
        assert [row["name"] for row in rows] == ["Acme", "Acme SDK", "Bolt", "Cog"]
        return rows[0]

    assert acme(curator)["margin"] == "wafer thin"
    assert "margin" not in acme(stranger)
    assert "Pat Madeup" in stranger.client.get("/lists/robots/export?kind=person").text


def test_counts_are_exact_while_small_and_lag_briefly_when_large(robots, stranger, monkeypatch):
    def size():
        return stranger.texts("/lists/robots", ".sectors .number")[0]

    assert size() == "4"
    robots.load("Dyno, dyno.example", dataset="robots", file="d.csv")
    assert size() == "5"
    monkeypatch.setattr(figures, "ALWAYS_EXACT", 2)
    robots.load("Echo, echo.example", dataset="robots", file="e.csv")
    assert size() == "5"
    assert "Echo" in stranger.names("/lists/robots")
    monkeypatch.setattr(figures, "LAG_SECONDS", 0)
    assert size() == "6"


def test_kept_counts_never_show_a_stranger_a_private_field(graph, stranger, curator, monkeypatch):
    monkeypatch.setattr(figures, "ALWAYS_EXACT", 0)
    rule = {"enum": ["hot", "cold"]}
    graph.define("leads", visibility="public", fields={"heat": rule})
    graph.load({"name": "Acme", "heat": "hot"}, {"name": "Bolt", "heat": "cold"}, dataset="leads")
    assert "heat:hot" in stranger.client.get("/lists/leads").text
    graph.define("leads", visibility="public", fields={"heat": rule | {"private": True}})
    assert "heat:hot" in curator.client.get("/lists/leads").text
    assert "heat" not in stranger.client.get("/lists/leads").text.lower()
