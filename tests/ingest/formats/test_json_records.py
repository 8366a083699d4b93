import pytest

from onlydata.errors import InputError

ACME, BETA = '{"name": "Acme"}', '{"name": "Beta"}'


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (f"[{ACME}, {{}}, {BETA}]", "list.json"),
        (f'{{"name": "My list", "companies": [{ACME}, {BETA}]}}', "list.json"),
        (f'{{"url": "https://api.example", "results": [{ACME}, {BETA}]}}', "list.json"),
        (f'{{"errors": [{{"code": 1}}], "data": {{"firms": [{ACME}, {BETA}]}}}}', "list.json"),
        (f'{{"a": {ACME}, "b": {BETA}}}', "list.json"),
        (f"{ACME}\n{BETA}\n", "list.json"),
        (f"{ACME}\r\n\r\n{BETA}", "list.jsonl"),
        (f"{ACME},\r{BETA},\r", "list.ndjson"),
        (f"[{ACME},\n{BETA}]", "list.jsonl"),
    ],
)
def test_shapes_of_a_list(read_saved, text, name):
    rows = read_saved(text, name).rows
    assert [(row.cells["name"], row.problem) for row in rows] == [("Acme", None), ("Beta", None)]


@pytest.mark.parametrize("name", ["one.json", "one.jsonl"])
def test_one_entry_is_not_mistaken_for_a_wrapper(read_saved, name):
    text = f'{{"name": "Acme", "website": "acme.example", "products": [{BETA}]}}'
    [row] = read_saved(text, name).rows
    assert (row.cells["name"], row.cells["products"]) == ("Acme", f"[{BETA}]")


def test_values_become_text_as_written(read_saved):
    text = """[{"name": 360, "id": 12345678901234567890123, "price": 1.10, "big": 1E5, "ok": false,
        "none": null, "nan": NaN, "empty": [], "more": {"é": [2.50, null]}, "name": "'=x"}]"""
    assert read_saved(text, "list.json").rows[0].cells == {
        "name": "360",
        "id": "12345678901234567890123",
        "price": "1.10",
        "big": "1E5",
        "ok": "false",
        "more": '{"é": [2.50, null]}',
        "name (2)": "'=x",
    }


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"name": "Cut', "line 3"),
        ("// a remark", "no comments"),
        ('"Gamma"', "not an object"),
        ('{"name": "a\\u0000"}', "NUL"),
        ('{"name": "a", "tags": ["\\u0000"]}', "NUL"),
        ('{"name": "\\ud83d"}', "half of a Unicode character"),
        pytest.param('{"a": ' + "[" * 101 + "]" * 101 + "}", "100 levels", id="deep"),
        pytest.param("[" * 100_000, "100 levels", id="very deep"),
    ],
)
def test_a_bad_line_spoils_no_other(read_saved, line, cause):
    first, bad, last = read_saved(f"{ACME}\n\n{line}\n{BETA}\n", "list.jsonl").rows
    assert (first.problem, last.problem) == (None, None)
    assert bad.number == 3
    assert cause in bad.problem


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"[\n{ACME},\n]", "line 3, column 1: it allows no comma"),
        (f'{{"companies": [\n{ACME},\n{BETA}\n', "not valid at line 4"),
        (f'{{"buyers": [{ACME}], "sellers": [{BETA}]}}', "several lists .'buyers', 'sellers'"),
        ("[]", "no entries"),
        ('["Acme"]', "not an object"),
        ("", "empty"),
        pytest.param("[" * 100_000, "100 levels", id="very deep"),
    ],
)
def test_an_unusable_document_is_refused(read_saved, text, cause):
    with pytest.raises(InputError, match=cause):
        read_saved(text, "list.json")
