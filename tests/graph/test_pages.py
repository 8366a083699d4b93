import pytest

from onlydata.errors import InputError
from onlydata.graph.pages import check_limit, cut_page, decode_cursor, encode_cursor


def test_a_cursor_gives_back_its_key():
    cursor = encode_cursor("names", ("Müller", 7))
    assert decode_cursor("names", cursor, tuple[str, int]) == ("Müller", 7)


@pytest.mark.parametrize(
    "cursor",
    ["", "20", "né", "a b", encode_cursor("other", 5), encode_cursor("names", "five")],
)
def test_a_foreign_cursor_is_refused(cursor):
    with pytest.raises(InputError, match="leave it out to start again"):
        decode_cursor("names", cursor, int)


def test_only_a_page_with_rows_left_has_a_cursor():
    assert cut_page([1, 2], 2, "n", int) == ([1, 2], None)
    assert cut_page([1, 2, 3], 2, "n", int) == ([1, 2], encode_cursor("n", 2))


@pytest.mark.parametrize("limit", [-1, 0, 201])
def test_a_limit_out_of_range_is_refused(limit):
    with pytest.raises(InputError, match="from 1 to 200"):
        check_limit(limit)
