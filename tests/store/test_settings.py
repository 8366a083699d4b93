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


def test_network_settings_are_parsed(monkeypatch):
    monkeypatch.setenv("ONLYDATA_DNS", "[::1]:5353")
    monkeypatch.setenv("ONLYDATA_ALLOW_NETWORKS", "10.0.0.0/8, fd00::/8,127.0.0.2")
    monkeypatch.setenv("SSL_CERT_FILE", "/etc/company-ca.pem")
    monkeypatch.setenv("ONLYDATA_LLM_URL", "http://localhost:11434/v1/")
    monkeypatch.setenv("ONLYDATA_ANTHROPIC_API_KEY", " sk-ant-key\n")
    settings = Settings()
    assert settings.dns == ("::1", 5353)
    assert list(map(str, settings.allow_networks)) == ["10.0.0.0/8", "fd00::/8", "127.0.0.2/32"]
    assert settings.ssl_cert_file == Path("/etc/company-ca.pem")
    assert settings.llm_url == "http://localhost:11434/v1"
    assert settings.anthropic_api_key.get_secret_value() == "sk-ant-key"
    assert Settings(dns="127.0.0.1").dns.port == 53
    assert Settings(ssl_cert_file="/other.pem").ssl_cert_file == Path("/other.pem")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DNS", "127.0.0.1:hunter2"),
        ("ALLOW_NETWORKS", "10.0.0.1/8"),
        ("ANTHROPIC_API_KEY", "“hunter2”"),
        ("TELEGRAM_TOKEN", "12:hunter2 x"),
        ("LLM_URL", "ada:hunter2@localhost:11434"),
        ("LLM_URL", "http://ada:hunter2"),
        ("SMTP_URL", "ada:hunter2@mail.example"),
        ("LLM_DAILY_CALLS", "-1"),
        ("ENRICH_SECONDS", "inf"),
    ],
)
def test_a_refusal_names_the_variable_and_no_secret(monkeypatch, name, value):
    monkeypatch.setenv(f"ONLYDATA_{name}", value)
    with pytest.raises(InputError, match=f"ONLYDATA_{name}") as refusal:
        Settings()
    assert "hunter2" not in str(refusal.value)


def test_printing_the_settings_shows_no_key():
    settings = Settings(
        anthropic_api_key="hunter2",
        telegram_token="12:hunter2",
        smtp_url="smtps://ada:hunter2@mail.example",
        llm_url="https://ada:hunter2@llm.example/v1",
    )
    assert "hunter2" not in f"{settings} {settings!r}"
