import pytest

from onlydata.identity.phones import phone_key, same_phone


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("(208) 555-0142", "+1 208 555 0142"),
        ("208.555.0142", "555-0142"),
        ("2085550142.0", "1-208-555-0142"),
        ("+44 (0)20 7946 0142", "020 7946 0142"),
        ("+49 30 5550142", "030 / 5550142"),
        ("208-555-0142 ext. 7", "Tel: 208 555 0142"),
        ("208-555-0142, 208-555-0199", "2085550142"),
    ],
)
def test_spellings_of_one_number_agree(a, b):
    assert same_phone(phone_key(a), phone_key(b))


@pytest.mark.parametrize(
    ("a", "b"), [("208-555-0142", "986-555-0142"), ("208-555-0142 x7", "208-555-0142 x8")]
)
def test_another_area_or_extension_is_another_number(a, b):
    assert not same_phone(phone_key(a), phone_key(b))


@pytest.mark.parametrize("text", [None, "", "555", "call us", "000-000-0000", "123-456-7890"])
def test_fillers_are_no_number(text):
    assert phone_key(text) is None
