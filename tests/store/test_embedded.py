import os
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from onlydata.errors import ServiceError
from onlydata.store.database import Database
from onlydata.store.embedded import cluster_folder, start_embedded, stop_embedded
from onlydata.store.settings import Settings

OPEN_AND_WRITE = """
import os
from onlydata.store.database import Database
with Database.open() as db, db.transaction() as conn:
    conn.execute("INSERT INTO od_change_cursors VALUES (%s, 0)", (str(os.getpid()),))
"""


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    """An awkward data folder, made by three programs at once after an interrupted first start."""
    private = tmp_path_factory.mktemp("private")
    private.chmod(0o700)
    settings = Settings(home=private / 'Zoë\'s "data", $HOME & 100%' / ("long " * 25).strip())
    (settings.home / "postgres.new" / "base").mkdir(parents=True)
    starters = [
        subprocess.Popen(
            [sys.executable, "-c", OPEN_AND_WRITE],
            env=os.environ | {"ONLYDATA_HOME": str(settings.home), "LC_ALL": "xx_XX.LATIN1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
        )
        for _ in range(3)
    ]
    try:
        # Reading to the end also shows that the server holds none of its starter's pipes.
        assert [starter.communicate(timeout=120)[0] for starter in starters] == [b""] * 3
        yield settings
    finally:
        stop_embedded(settings)


def ask(db, query):
    with db.snapshot() as conn:
        return conn.execute(query).fetchone()[0]


def writes(db):
    return ask(db, "SELECT count(*) FROM od_change_cursors")


def server_pid(settings):
    return int((cluster_folder(settings) / "postmaster.pid").read_text().split()[0])


def test_starters_at_once_share_one_database(settings):
    with Database.open(settings) as db:
        assert writes(db) == 3


def test_the_server_is_durable_private_and_knows_unicode(settings):
    with Database.open(settings) as db:
        for setting in ("fsync", "synchronous_commit", "full_page_writes"):
            assert ask(db, f"SHOW {setting}") == "on"
        assert ask(db, "SHOW listen_addresses") == ""
        assert ask(db, "SELECT lower('ÉCOLE')") == "école"
        assert ask(db, "SELECT '[0,3]'::vector <-> '[4,0]'") == 5


def test_the_data_stays_in_the_folder_and_no_parent_is_opened_up(settings):
    cluster = cluster_folder(settings)
    assert (cluster / "PG_VERSION").resolve().is_relative_to(settings.home)
    assert cluster.stat().st_uid != 0
    for folder in (cluster, settings.home.parents[1]):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700


def test_an_open_database_outlives_a_stop(settings):
    with Database.open(settings) as db:
        assert stop_embedded(settings)
        assert not stop_embedded(settings)
        assert writes(db) == 3


def test_a_killed_server_recovers_although_its_process_id_is_in_use(settings):
    with Database.open(settings) as db, db.transaction() as conn:
        conn.execute("CREATE TABLE just_committed AS SELECT 7 AS number")
    killed = server_pid(settings)
    pid_file = cluster_folder(settings) / "postmaster.pid"
    pid_text = pid_file.read_text()
    with subprocess.Popen(
        ["cat"], stdin=subprocess.PIPE, user=cluster_folder(settings).stat().st_uid
    ) as stranger:
        os.kill(killed, signal.SIGKILL)
        pid_file.write_text(pid_text.replace(str(killed), str(stranger.pid), 1))
        with Database.open(settings) as db:
            assert ask(db, "SELECT number FROM just_committed") == 7
        assert stranger.poll() is None
    assert server_pid(settings) != killed


def test_a_copy_of_the_folder_starts_where_it_is_put(settings, tmp_path):
    stop_embedded(settings)
    copy = Settings(home=shutil.copytree(settings.home, tmp_path / "copy"))
    cluster_folder(copy).chmod(0o755)
    try:
        with Database.open(copy) as db:
            assert writes(db) == 3
    finally:
        stop_embedded(copy)


def test_stopping_creates_nothing(tmp_path):
    assert not stop_embedded(Settings(home=tmp_path / "new"))
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("file", "message"),
    [
        ("home", "Cannot use the data folder"),
        ("home/postgres/notes.txt", "is not a database"),
        ("home/postgres/PG_VERSION", "did not start: database files are incompatible"),
    ],
)
def test_an_unusable_folder_is_named_and_left_as_it_is(tmp_path, file, message):
    path = Path(tmp_path, file)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("12\n")
    with pytest.raises(ServiceError, match=message):
        start_embedded(Settings(home=tmp_path / "home"))
    assert path.read_text() == "12\n"
