from pathlib import Path

import pytest

from onlydata.errors import InputError
from onlydata.store.settings import Settings


def test_variables_are_read_as_people_type_them(monkeypatch):
    monkeypatch.setenv("ONLYDATA_HOME", "~/lists")
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", "")
    monkeypatch.setenv("ONLYDATA_ONLINE", "1")
    settings = Settings()
    assert settings.home == Path.home().resolve() / "lists"
    assert settings.database_url is None
    assert settings.online


def test_a_bad_value_names_its_variable(monkeypatch):
    monkeypatch.setenv("ONLYDATA_ONLINE", "perhaps")
    with pytest.raises(InputError, match="ONLYDATA_ONLINE"):
        Settings()


def test_printing_the_settings_shows_no_password():
    assert "hunter2" not in repr(Settings(database_url="postgresql://ada:hunter2@db.example/graph"))
