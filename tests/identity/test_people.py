import csv
from pathlib import Path

import pytest

from onlydata.identity.contacts import github_user, linkedin_key, without_contacts
from onlydata.identity.person_names import compare_names, parse_person_name


def cases(name):
    with (Path(__file__).parents[1] / "cases" / name).open(encoding="utf-8", newline="") as file:
        return [pytest.param(row, id=row["why"]) for row in csv.DictReader(file)]


@pytest.mark.parametrize("case", cases("linkedin.csv"))
def test_linkedin_urls(case):
    assert linkedin_key(case["input"]) == (case["key"] or None)
    assert not case["key"] or linkedin_key(case["key"]) == case["key"]


@pytest.mark.parametrize("case", cases("person_names.csv"))
def test_pairs_of_names(case):
    left, right = parse_person_name(case["left"]), parse_person_name(case["right"])
    assert compare_names(left, right) == compare_names(right, left) == case["verdict"]
    assert case["verdict"] == "different" or left.namesake_keys & right.namesake_keys
    assert parse_person_name(left.shown) == left


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("Harrowgate, Tom, Jr.", "Tom Harrowgate Jr."),
        ("Harrowgate Jr., Tom", "Tom Harrowgate Jr."),
        ("van der Quill, Dana", "Dana van der Quill"),
        ("VAN DER QUILL, DANA", "DANA VAN DER QUILL"),
        ("Dr. Lena Marwick, MD", "Lena Marwick"),
        ("Lena Marwick, REALTOR®, RENE", "Lena Marwick"),
        ("🚀 Dana Quillfeather (she/her)", "Dana Quillfeather"),
        ("Dana 👩🏽\u200d🎨 Quillfeather", "Dana Quillfeather"),
        ('Robert "Bob" Fennimark', "Robert Fennimark"),
        ("Vexley, Ma", "Ma Vexley"),
        ("Thi Lan Do", "Thi Lan Do"),
        ("林岚", "林岚"),
        ("Zed", "Zed"),
    ],
)
def test_a_name_is_shown_plainly(typed, shown):
    assert parse_person_name(typed).shown == shown


@pytest.mark.parametrize(
    "text",
    [
        *("Jo", "林", "Dana " + "Q" * 56, "J. K.", "12345", "jo@acme.example", "acme.example"),
        *("Our Team", "Acme Inc", "Sales", "Read More", "LinkedIn Member", "Managing Director"),
        *("Dana & Tom Vexley", "Dana, Tom, Lena", "", "PhD, MBA, CFA"),
    ],
)
def test_what_is_no_name(text):
    assert parse_person_name(text) is None


@pytest.mark.parametrize(
    ("typed", "user"),
    [
        ("@Jo-Example", "jo-example"),
        ("https://github.com/Jo-Example/?tab=stars", "jo-example"),
        ("github.com/acme/sdk", None),
        ("jo@acme.example", None),
        ("gitlab.com/jo", None),
    ],
)
def test_github_users(typed, user):
    assert github_user(typed) == user


@pytest.mark.parametrize(
    "contact",
    [
        *("jo.o'q+x@mail.acme.example", "mailto:jo@acme.example", "jo [at] acme [dot] example"),
        *("(208) 555-0100", "208.555.0100", "1-208-555-0100", "2085550100", "555-0100"),
        *("+44 20 7946 0958", "020 7946 0958", "tel:+12085550100"),
        *("0049 30 12345678", "https://wa.me/12085550100", "https://a.example/?tel=2085550100"),
    ],
)
def test_contacts_are_removed(contact):
    assert without_contacts(f"Ask {contact} please") == "Ask [removed] please"
    assert without_contacts(f"{contact}, mobile: 98765 43210").endswith("mobile: [removed]")


def test_other_numbers_and_kept_contacts_stay():
    text = "CTO @ Acme 2015-2020, from 2021-03-04, $1,200,000, https://a.example/2085550100"
    text += " 501-1000 staff, head of mobile 2015-2020"
    assert without_contacts(text) == text
    both = "Jo@acme.example or al@acme.example"
    assert without_contacts(both, {"jo@acme.example"}) == "Jo@acme.example or [removed]"
