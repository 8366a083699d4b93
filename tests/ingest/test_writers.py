import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from onlydata.errors import InputError
from onlydata.ingest import writers
from onlydata.ingest.writers import output_file, write_table

FORMATS = ["csv", "jsonl", "xlsx"]
FORMULAS = ["=1+1", "+1 208 555 0100", "-2+3", "@SUM(A1)", "＝1"]
AWKWARD = ["'Tis", "'=1+1", "''+1", "'", "007", "#N/A", "a\r\nb", "a\x1bb", "_x000D_", 'a,"b";c']
PIECES = st.sampled_from([*"'=+-@\",;|\t\r\n \x01\u2028é😀a0", "_x005F_", "_x000D", "name"])


def written(format, values):
    stream = io.BytesIO()
    rows = [{"name": "Acme", "value": value, "not asked for": 1} for value in values]
    assert write_table(stream, format, ["name", "value"], rows) == len(rows)
    return stream.getvalue()


@pytest.mark.parametrize("format", FORMATS)
@settings(
    derandomize=True,
    max_examples=20,
    deadline=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.lists(st.lists(PIECES, max_size=6).map("".join).map(str.strip).filter(bool), max_size=20))
def test_text_comes_back_unchanged(read_saved, format, texts):
    texts = FORMULAS + AWKWARD + texts
    table = read_saved(written(format, texts), f"out.{format}")
    assert [(row.cells["value"], row.problem) for row in table.rows] == [(t, None) for t in texts]


@pytest.mark.parametrize("format", FORMATS)
def test_other_values_come_back_as_json_text(read_saved, format):
    values = [-5, 0, 1.5, 0.1 + 0.2, 10**18 + 1, False, ["é"], {"a": 1}, None]
    table = read_saved(written(format, values), f"out.{format}")
    assert [row.cells.get("value") for row in table.rows] == [
        *("-5", "0", "1.5", "0.30000000000000004", "1000000000000000001"),
        *("false", '["é"]', '{"a": 1}', None),
    ]


def test_csv_guards_formulas_but_not_numbers():
    _, *rows = csv.reader(io.StringIO(written("csv", [*FORMULAS, -5]).decode()))
    assert [value for _, value in rows] == [*(f"'{text}" for text in FORMULAS), "-5"]


def test_xlsx_stores_formulas_as_text():
    sheet = load_workbook(io.BytesIO(written("xlsx", FORMULAS))).active
    assert [(cell.value, cell.data_type) for cell in sheet["B"][1:]] == [(t, "s") for t in FORMULAS]


def test_xlsx_refuses_what_it_would_cut(monkeypatch):
    with pytest.raises(InputError, match="'value' of row 2 is longer"):
        written("xlsx", ["x" * 32_768])
    monkeypatch.setattr(writers, "XLSX_ROWS", 3)
    with pytest.raises(InputError, match="only 3 rows"):
        written("xlsx", "abc")


def test_an_existing_file_is_replaced_only_on_request_and_keeps_its_mode(tmp_path):
    path = tmp_path / "out.csv"
    path.touch(0o600)
    with pytest.raises(InputError, match="--overwrite"), output_file(path, overwrite=False):
        pass
    with output_file(path, overwrite=True) as stream:
        stream.write(b"new")
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


def test_a_failure_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.xlsx"
    path.write_bytes(b"old")
    with pytest.raises(InputError), output_file(path, overwrite=True) as stream:
        write_table(stream, "xlsx", ["name"], [{"name": "x" * 40_000}])
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(("name", "cause"), [("absent/out.csv", "Cannot write"), (".", "folder")])
def test_a_place_that_cannot_be_written_is_bad_input(tmp_path, name, cause):
    with pytest.raises(InputError, match=cause), output_file(tmp_path / name, overwrite=True):
        pass
