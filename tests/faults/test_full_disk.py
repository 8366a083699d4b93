from onlydata.ingest import intake

FILL_THE_DISK = """
    CREATE FUNCTION no_space() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        RAISE disk_full USING MESSAGE = 'could not extend file: No space left on device';
    END $$;
    CREATE TRIGGER no_space BEFORE INSERT ON od_businesses
        FOR EACH ROW WHEN (NEW.id > 50) EXECUTE FUNCTION no_space()"""


def test_an_import_that_fills_the_disk_is_finished_once_there_is_room(
    cli, graph, other_graph, company_rows, without_ids, monkeypatch
):
    monkeypatch.setattr(intake, "BATCH_SIZE", 40)
    other_graph.load(*company_rows, file="list.csv", match="scored")
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", graph.db.url)
    with graph.db.transaction() as conn:
        conn.execute(FILL_THE_DISK)

    done = cli("import", graph.folder / "list.csv")
    [line] = [line for line in done.err.splitlines() if not line.endswith(" rows")]
    assert (done.status, done.out) == (3, "")
    assert "No space left on device. Free some disk" in line
    assert 0 < len(graph.entities()) < len(other_graph.entities())
    graph.assert_sound()

    with graph.db.transaction() as conn:
        conn.execute("DROP TRIGGER no_space ON od_businesses")
    assert cli("import", graph.folder / "list.csv").status == 0
    assert without_ids(graph) == without_ids(other_graph)
    graph.assert_sound()
