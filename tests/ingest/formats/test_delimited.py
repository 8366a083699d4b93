import pytest

from onlydata.errors import InputError

ACME = {"name": "Acme, Inc", "website": "acme.example", "zip": "01234"}


def sound_names(table):
    return [row.cells["name"] for row in table.rows if not row.problem]


@pytest.mark.parametrize(
    ("text", "number"),
    [
        ('name,website,zip\n"Acme, Inc",acme.example,01234', 2),
        ("name;website;zip\r\nAcme, Inc;acme.example;01234\r\n", 2),
        ("name\twebsite\tzip\rAcme, Inc\tacme.example\t01234\r", 2),
        ("name|website|zip\nAcme, Inc|acme.example|01234\n", 2),
        ("sep=;\nname;website;zip\nAcme, Inc;acme.example;01234\n", 2),
        ('zip, name , website\n01234, "Acme, Inc", acme.example \n', 2),
        ('name,website,zip,,\n,,,,\n\n"Acme, Inc",acme.example,01234,,\n', 4),
        ("Leads, May, all\n\nname;website;zip\nAcme, Inc;acme.example;01234\n", 4),
        ('Company\nName,My list\nname,website,zip\n"Acme, Inc",acme.example,01234\n', 4),
        ('"Best of 2026\nname,website,zip\n"Acme, Inc",acme.example,01234\n', 3),
    ],
)
def test_files_as_people_save_them(read_saved, text, number):
    table = read_saved(text)
    assert sorted(table.columns) == sorted(ACME)
    assert [(row.number, row.cells, row.problem) for row in table.rows] == [(number, ACME, None)]


def test_repeated_and_empty_headings_lose_no_cell(read_saved):
    table = read_saved('name,,"Main\nphone",name\nAcme,7,555,Acme Co\n')
    assert table.rows[0].cells == {
        "name": "Acme",
        "column 2": "7",
        "Main phone": "555",
        "name (2)": "Acme Co",
    }


def test_data_that_reads_like_headings_is_not_the_header(read_saved):
    table = read_saved("name,kind,via\nAcme,company,website\nBeta,brand,phone\n")
    assert sound_names(table) == ["Acme", "Beta"]


def test_known_columns_find_an_unusual_header(read_saved):
    text = "Lista,2026,maj\nBolag,Ort\nAcme,Lund\n"
    assert read_saved(text, known_columns=["bolag"]).columns == ["Bolag", "Ort"]


@pytest.mark.parametrize("text", ["Acme,acme.example\n", "Acme,https://acme.example,Company\n"])
def test_a_file_with_no_header_is_refused(read_saved, text):
    with pytest.raises(InputError, match="no header"):
        read_saved(text)


def test_a_quoted_newline_stays_in_one_row(read_saved):
    text = 'name,address,city\nAcme,"1 Main St, Suite 2\r\nBoise, ID",Boise\nBeta,,\n'
    first, second = read_saved(text).rows
    assert (first.problem, first.cells["address"]) == (None, "1 Main St, Suite 2\r\nBoise, ID")
    assert second.number == 3


@pytest.mark.parametrize("last", ["Gamma,c", 'Gamma,"c, d"', '"Gamma",c', 'Gamma,"c\nd"'])
def test_an_unclosed_quote_spoils_only_its_row(read_saved, last):
    table = read_saved(f'name,about\nAcme,"open\nBeta,b\n{last}\nDelta,d\n')
    assert [row.number for row in table.rows] == [2, 3, 4, 5]
    assert "quote" in table.rows[0].problem
    assert sound_names(table) == ["Beta", "Gamma", "Delta"]


def test_the_lines_of_a_broken_cell_do_not_become_companies(read_saved):
    table = read_saved('name,about\nAcme,"We build\nrobots\nand "arms" too\nfor all"\nBeta,b\n')
    assert sound_names(table) == ["Beta"]


def test_two_stray_quotes_do_not_hide_the_rows_between(read_saved):
    table = read_saved('name,about\nAcme,"a\nBeta,b\nGamma,12"\nDelta,d\n')
    assert "lines 2 to 4" in table.rows[0].problem
    assert sound_names(table) == ["Delta"]


def test_quotes_inside_one_line_are_read_as_a_spreadsheet_reads_them(read_saved):
    table = read_saved('name,about\n"Acme" Labs,a\nBeta 12" Disks,b\n')
    assert sound_names(table) == ["Acme Labs", 'Beta 12" Disks']


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("Be\0ta,b", "'name' holds a NUL"),
        ("Beta, Inc,b", "3 cells but the header has 2"),
        ("name,about", "repeats the header"),
    ],
)
def test_a_bad_row_spoils_no_other(read_saved, line, cause):
    table = read_saved(f"name,about\nAcme,a\n{line}\nGamma\n")
    assert sound_names(table) == ["Acme", "Gamma"]
    assert cause in table.rows[1].problem
    assert "\0" not in "".join(table.rows[1].cells.values())
