from onlydata.datasets.coverage import measure_coverage
from onlydata.datasets.registry import get_definition


def measure(graph, *references, **definition):
    graph.define("robots", coverage=[{"name": "List", **each} for each in references], **definition)
    with graph.db.snapshot() as conn:
        found = measure_coverage(conn, get_definition(conn, "robots"))
    return [each.model_dump(exclude={"name"}, exclude_none=True) for each in found]


def test_the_share_found_and_the_names_missing(graph):
    members = ["Acme, acme.example", "Bolt, bolt.example", "Cog", "Dyno, dyno.example"]
    graph.load(*members, "Dyno Old, old.example", dataset="robots")
    graph.load("Eel, eel.example", file="others.csv")
    graph.merge("dyno.example", "old.example")
    listed = [
        *("Acme Robots, https://www.acme.example/", "Bolt, another-bolt.example", "BOLT Inc."),
        *("Cog, cog.example", "Dyno Old", "Eel, eel.example", "Eel, eel.example"),
    ]
    graph.write("board.csv", listed)
    assert measure(graph, {"file": "board.csv"}, {"total": 16}) == [
        {"total": 6, "found": 4, "share": 0.6667, "missing": ["Bolt", "Eel"]},
        {"total": 16, "found": 4, "share": 0.25},
    ]
    graph.write("board.csv", ["Acme"])
    assert measure(graph, {"file": "board.csv"})[0]["share"] == 1


def test_a_list_that_cannot_be_read_is_reported_without_its_folder(graph):
    graph.write("empty.csv", [])
    (graph.folder / "scan.pdf").write_bytes(b"%PDF-1.7")
    results = measure(graph, *({"file": name} for name in ("gone.csv", "empty.csv", "scan.pdf")))
    for result, cause in zip(results, ("No such file", "no names", "a PDF"), strict=True):
        assert cause in result["problem"]
        assert str(graph.folder) not in result["problem"]


def test_people_and_companies_are_counted_apart(graph):
    kinds = ["person", "company"]
    graph.define("robots", kinds=kinds)
    graph.load("Acme, acme.example", dataset="robots", kind="company")
    people = [{"name": name, "title": "Agent"} for name in ("Jo Example", "Max Sample")]
    graph.load(*people, dataset="robots", kind="person", file="people.csv")
    (graph.folder / "board.csv").write_text("First Name,Last Name\nJO,EXAMPLE\nIda,Madeup\n")
    of_people = [{"kind": "person", "file": "board.csv"}, {"kind": "person", "total": 4}]
    assert measure(graph, *of_people, {"total": 4}, kinds=kinds) == [
        {"total": 2, "found": 1, "share": 0.5, "missing": ["Ida Madeup"]},
        {"total": 4, "found": 2, "share": 0.5},
        {"total": 4, "found": 1, "share": 0.25},
    ]
