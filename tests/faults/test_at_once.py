from concurrent.futures import ThreadPoolExecutor

from onlydata.ingest import intake


def test_four_imports_at_once_give_what_they_give_in_turn(
    graph, other_graph, company_rows, without_ids, monkeypatch
):
    monkeypatch.setattr(intake, "BATCH_SIZE", 10)  # So that their batches interleave.
    # A parent in another file is known or not, depending on which file comes first.
    rows = [row for row in company_rows if "parent" not in row]
    files = {f"part{n}.csv": rows[n * 20 : n * 20 + 65] for n in range(4)}

    def load(into, file):
        return into.load(*files[file], file=file, dataset="robots")

    for file in files:
        load(graph, file)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(load, [other_graph] * 4, files))

    assert not any(result.rejected for result in results)
    in_turn, at_once = without_ids(graph), without_ids(other_graph)
    # The first spelling of a website stays, and which is first is a matter of timing.
    for entity in (*in_turn["entities"].values(), *at_once["entities"].values()):
        del entity["website"], entity["website_raw"]
    assert at_once == in_turn
    other_graph.assert_sound()
