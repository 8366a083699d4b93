import pytest

from onlydata.identity.text import clean_cell


@pytest.mark.parametrize("text", ["", " \u00a0\u200b", "nan", "NaN", "N/A", "#N/A", "null", " - "])
def test_blanks(text):
    assert clean_cell(text) is None


@pytest.mark.parametrize("text", ["NA", "None", "Null", "Nan", "0", "007", "a\nb", "می\u200cرود"])
def test_plausible_values_stay(text):
    assert clean_cell(text) == text


def test_invisible_differences_go():
    assert clean_cell("\ufeff Cafe\u0301\u00a0Ro\u200bma\u200d ") == "Café Roma"
