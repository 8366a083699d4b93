import json
import shutil
import zipfile

import pytest

from onlydata.errors import InputError, ServiceError
from onlydata.store.backup import restore_backup, write_backup
from onlydata.store.migrate import MIGRATIONS
from onlydata.store.public_view import build_public_views

AWKWARD = 'Tab\there, a \\. line\n\\.\nand "Zoë" \\N'


def tables(db):
    with db.snapshot() as conn:
        names = conn.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'onlydata'")
        return {
            name: conn.execute(f"SELECT to_jsonb(t)::text FROM {name} t ORDER BY 1").fetchall()
            for (name,) in names.fetchall()
            if name != "od_migrations"
        }


def structure(db):
    with db.snapshot() as conn:
        return conn.execute(
            """SELECT indexdef FROM pg_indexes WHERE schemaname = 'onlydata' UNION ALL
               SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
               WHERE connamespace = 'onlydata'::regnamespace UNION ALL
               SELECT schemaname || viewname FROM pg_views WHERE schemaname LIKE 'onlydata%'
               ORDER BY 1"""
        ).fetchall()


@pytest.fixture
def backup(graph, tmp_path):
    graph.load(
        {"name": "Acme", "website": "acme.example", "description": AWKWARD, "note": AWKWARD},
        *("Acme SDK, acme.example/sdk", "Sprocket, acme.example", "Bolt, bolt.example"),
        dataset="robots",
    )
    graph.merge("acme", "bolt")
    path = tmp_path / "graph.zip"
    with path.open("wb") as stream:
        write_backup(graph.db, stream)
    return path


def rewritten(path, member, change):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members[member] = change(members[member])
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            if content is not None:
                archive.writestr(name, content)


def test_a_restored_graph_is_the_same_and_work_goes_on(graph, other_graph, backup):
    for each in (graph, other_graph):
        build_public_views(each.db)
    contents = restore_backup(other_graph.db, backup)
    assert contents.rows["od_source_records"] == 4
    assert tables(other_graph.db) == tables(graph.db)
    assert structure(other_graph.db) == structure(graph.db)
    for each in (graph, other_graph):
        each.undo("run_2")
        each.load("Cog, cog.example", file="more.csv")
    assert other_graph.export() == graph.export()
    other_graph.assert_sound()


def test_data_is_replaced_only_when_asked(graph, other_graph, backup):
    other_graph.load("Cog, cog.example")
    with pytest.raises(InputError, match="--overwrite"):
        restore_backup(other_graph.db, backup)
    assert other_graph.names() == ["Cog"]
    restore_backup(other_graph.db, backup, overwrite=True)
    assert other_graph.export() == graph.export()


def test_an_older_backup_is_migrated(other_graph, backup, tmp_path):
    later = shutil.copytree(MIGRATIONS, tmp_path / "migrations")
    (later / "9999_later.sql").write_text("CREATE TABLE later AS SELECT count(*) FROM od_runs")
    restore_backup(other_graph.db, backup, migrations=later)
    assert other_graph.sql("SELECT * FROM later") == [(2,)]


def test_a_newer_backup_is_refused(other_graph, backup):
    def newer(text):
        manifest = json.loads(text)
        manifest["migrations"]["9999_later"] = "0"
        return json.dumps(manifest)

    rewritten(backup, "manifest.json", newer)
    with pytest.raises(ServiceError, match="Upgrade OnlyData"):
        restore_backup(other_graph.db, backup)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(path.read_bytes()[:-200]),
        lambda path: path.write_text("name,website\n"),
        lambda path: rewritten(path, "manifest.json", lambda text: text[:-9]),
        lambda path: rewritten(path, "od_source_records.tsv", lambda text: None),
        lambda path: rewritten(path, "od_source_records.tsv", lambda text: text[:-40]),
        lambda path: rewritten(path, "od_runs.tsv", lambda text: b""),
    ],
)
def test_a_damaged_backup_changes_nothing(other_graph, backup, damage):
    other_graph.load("Cog, cog.example")
    before = tables(other_graph.db)
    damage(backup)
    with pytest.raises(InputError, match="not a whole OnlyData backup"):
        restore_backup(other_graph.db, backup, overwrite=True)
    assert tables(other_graph.db) == before


def test_the_command_writes_a_private_file_and_replaces_none(cli, tmp_path):
    assert cli("db", "backup", "all.zip").status == 0
    assert (tmp_path / "all.zip").stat().st_mode & 0o777 == 0o600
    assert "--overwrite" in cli("db", "backup", "all.zip").err
    assert cli("db", "restore", "all.zip", "--json").json["rows"]["od_custom_datasets"] >= 1
    missing = cli("db", "restore", "none.zip")
    assert (missing.status, "No such file" in missing.err) == (2, True)
