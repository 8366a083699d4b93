import pytest

from onlydata.enrich.model import Subject
from onlydata.enrich.models.description import MAX_CHARACTERS, MODEL, DescriptionAnswer

TEXT = "Since 1949 we have forged 12,000 anvils for stunt crews and studios."


def subject(description=None, text=TEXT, **values):
    page = {"url": "https://acme.example/", "description": description, "text": text}
    return Subject(1, {"name": "Acme Anvils", "page": page, **values})


def read(text):
    answer = DescriptionAnswer(description=text, reason="The page.", confidence=0.9)
    return MODEL.prompt.read(subject(), answer)


def test_the_sites_own_description_comes_first():
    assert MODEL.rule(subject("Anvils, fast."), None).fields == {"description": "Anvils, fast."}


@pytest.mark.parametrize(
    "own",
    [
        None,
        "Home",
        "acme anvils.",
        "Just another WordPress site",
        "Web site created using create-react-app",
        "Your site description goes here.",
        "{{ page.description }}",
    ],
)
def test_a_placeholder_is_left_to_the_llm(own):
    assert MODEL.rule(subject(own), None) is None


@pytest.mark.parametrize(
    ("own", "ending"),
    [("We forge anvils. " * 50, "anvils."), ("anvil " * 150, "anvil…"), ("砧" * 600, "砧…")],
)
def test_a_long_description_is_cut_where_it_reads_well(own, ending):
    text = MODEL.rule(subject(own), None).fields["description"]
    assert MAX_CHARACTERS - 20 < len(text) <= MAX_CHARACTERS
    assert text.endswith(ending)


def test_no_llm_is_asked_without_facts_or_without_need():
    assert MODEL.rule(Subject(1, {"name": "Acme"}), None).fields == {}
    assert MODEL.rule(subject(text="Loading"), None).fields == {}
    assert MODEL.rule(subject(curated_description="Anvils."), None).fields == {}
    assert MODEL.rule(Subject(1, {"name": "Acme", "type": "dentist"}), None) is None


def test_an_answer_may_use_the_facts_or_be_unknown():
    text = "A B2B forge that has made 12000 anvils since 1949."
    assert read(f" {text}\n").fields == {"description": text}
    assert read("Unknown.").fields == {}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("A forge with 200 staff.", "states 200"),
        ("A forge. Order at https://other.example.", "holds a link"),
        ("A forge. " * 80, "more than 500"),
    ],
)
def test_an_answer_that_goes_beyond_the_facts_is_refused(text, cause):
    with pytest.raises(ValueError, match=cause):
        read(text)
