"""`team_prose`: an LLM reads the passages of team pages that `team` could not."""

from pydantic import BaseModel, ConfigDict

from onlydata.enrich.model import Answer, Model, Prompt, Result, Subject
from onlydata.enrich.team.keeping import MOST_STAFF, UNREAD, Found, stage_found
from onlydata.enrich.team.staff import member
from onlydata.enrich.team.wording import LONGEST_TITLE
from onlydata.identity.names import name_words
from onlydata.identity.person_names import parse_person_name

_LONGEST_QUOTE = 600

_INSTRUCTIONS = """\
These passages are from the company's own pages. List the people who now work for it or sit on \
its board, each with their job title there. Copy each name and title word for word. Leave out \
customers, authors of testimonials, partners' staff, people who have left, and anyone whose role \
is not stated. If there is nobody, give an empty list."""


class Person(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    title: str


class TeamAnswer(Answer):
    people: list[Person]


def _read(subject: Subject, answer: TeamAnswer) -> Result:
    """Whoever is not on the page with that title is left out."""
    found = Found()
    for person in answer.people[:MOST_STAFF]:
        name, title = parse_person_name(person.name), " ".join(person.title.split())
        if name is None or len(title) > LONGEST_TITLE or not title.isprintable():
            continue
        for url, text in subject.values[UNREAD.name].items():
            quote = _passage(text.split("\n"), name.shown, title)
            if quote and (one := member(name, title, quote, subject.values["name"])):
                found.staff.setdefault(url, []).append(one)
    return Result(payload=found)


def _passage(lines: list[str], name: str, title: str) -> str | None:
    """The line that holds the name, with a neighbour if the title stands there."""
    for n, line in enumerate(lines):
        if _holds(line, name):
            for passage in (
                line,
                " ".join(lines[n : n + 2]),
                " ".join(lines[max(n - 1, 0) : n + 1]),
            ):
                if _holds(passage, title) or (title.lower() == "founder" and "founded" in passage):
                    start = max(passage.find(name) - _LONGEST_QUOTE // 2, 0)
                    return passage[start : start + _LONGEST_QUOTE]
    return None


def _holds(text: str, phrase: str) -> bool:
    words = name_words(phrase)
    # These scripts put no spaces between words.
    edge = "" if words and not words[0].islower() else " "
    return bool(words) and edge + " ".join(words) + edge in f" {' '.join(name_words(text))} "


MODEL = Model(
    name="team_prose",
    version=1,
    order=111,
    inputs=(UNREAD,),
    context=("name",),
    outputs=(),
    prompt=Prompt(_INSTRUCTIONS, TeamAnswer, _read),
    requires=(UNREAD.name,),
    part_of="team",
    store=stage_found,
)
