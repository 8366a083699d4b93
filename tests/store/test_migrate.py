from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import psycopg
import pytest

from onlydata.errors import ServiceError
from onlydata.store.database import Database
from onlydata.store.migrate import applied_migrations, migrate
from onlydata.store.settings import Settings


@pytest.fixture
def blank(new_database):
    with new_database("template0") as url, Database(url) as db:
        yield db


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "0002_fill.sql").write_text("INSERT INTO notes VALUES ('100%');")
    (tmp_path / "0001_create.sql").write_text("CREATE TABLE notes (\nnote text);")
    return tmp_path


def notes(db):
    with db.snapshot() as conn:
        return [note for (note,) in conn.execute("SELECT note FROM onlydata.notes")]


def test_migrators_at_once_apply_each_file_once_in_order(blank, folder):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: migrate(blank.transaction, folder), range(4)))
    assert notes(blank) == ["100%"]


def test_a_later_migration_keeps_the_data(blank, folder):
    migrate(blank.transaction, folder)
    (folder / "0003_more.sql").write_text("INSERT INTO notes VALUES ('more');")
    migrate(blank.transaction, folder)
    assert notes(blank) == ["100%", "more"]


def test_an_up_to_date_database_needs_no_write(blank, folder):
    migrate(blank.transaction, folder)
    migrate(blank.snapshot, folder)
    assert notes(blank) == ["100%"]


def test_a_failing_migration_leaves_nothing_behind(blank, folder):
    (folder / "0003_broken.sql").write_text("SELECT 1 / 0;")
    with pytest.raises(psycopg.DataError):
        migrate(blank.transaction, folder)
    with blank.snapshot() as conn:
        assert applied_migrations(conn) == {}


def test_a_newer_schema_is_refused(blank, folder):
    migrate(blank.transaction, folder)
    (folder / "0002_fill.sql").unlink()
    with pytest.raises(ServiceError, match=r"newer than this code.*0002_fill"):
        migrate(blank.transaction, folder)


def test_an_edit_is_refused_but_other_line_endings_are_not(blank, folder):
    migrate(blank.transaction, folder)
    script = folder / "0001_create.sql"
    script.write_bytes(script.read_bytes().replace(b"\n", b"\r\n"))
    migrate(blank.transaction, folder)
    script.write_text("CREATE TABLE notes (note varchar);")
    with pytest.raises(ServiceError, match="0001_create differs"):
        migrate(blank.transaction, folder)


def test_a_plain_user_needs_only_the_extension_and_a_schema(blank):
    user = f"user_{uuid4().hex}"
    with blank.transaction() as conn:
        conn.execute(f"CREATE ROLE {user} LOGIN; CREATE SCHEMA onlydata AUTHORIZATION {user}")
    settings = Settings(database_url=f"{blank.url}&user={user}")
    with pytest.raises(ServiceError, match="CREATE EXTENSION vector"):
        Database.open(settings)
    with blank.transaction() as conn:
        conn.execute("CREATE EXTENSION vector SCHEMA public")
    with Database.open(settings) as db, db.snapshot() as conn:
        assert "0001_graph" in applied_migrations(conn)
        assert not conn.execute("SELECT FROM pg_tables WHERE schemaname = 'public'").rowcount
