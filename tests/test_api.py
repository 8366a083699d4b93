import os
import re
from pathlib import Path

import pytest

from onlydata.api import Graph
from onlydata.errors import InputError, NotFoundError

PAGE = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_documented_example(database_url, monkeypatch, tmp_path, capsys):
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", database_url)
    monkeypatch.chdir(tmp_path)
    Path("leads.csv").write_text("name,website\nAcme Robotics,acme.example\nBolt,bolt.example\n")
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert capsys.readouterr().out.splitlines() == [
        "2 created, 0 for review",
        "Acme Robotics acme.example",
        "match acme-robotics",
        "leads.csv",
        "2 in all",
    ]
    with Graph() as graph, pytest.raises(NotFoundError):
        graph.get("acme.example")


def test_an_unknown_option_is_named(database_url):
    with Graph(database_url) as graph, pytest.raises(InputError, match=r"datset: .* dataset"):
        graph.search("acme", datset="leads")


def test_a_data_folder_is_not_overruled_by_the_environment(monkeypatch):
    monkeypatch.setenv("ONLYDATA_DATABASE_URL", "postgresql://@/none?host=/nowhere")
    with Graph(home=os.environ["ONLYDATA_HOME"]) as graph:
        assert graph.search("acme").items == []
