"""A first definition from one sentence: drafted by an LLM, or a skeleton to fill in."""

import os
from pathlib import Path
from typing import Any
from zoneinfo import available_timezones

from pydantic import BaseModel, Field
from slugify import slugify

from onlydata.datasets.definition import MAX_SLUG_LENGTH, parse_definition
from onlydata.datasets.fields import FieldType
from onlydata.errors import InputError
from onlydata.graph.ids import Kind
from onlydata.outside.asking import BadAnswerError, Llm

MAX_IDEA_LENGTH = 1000
_LONGEST_TITLE = 200

_INSTRUCTIONS = """\
You draft the definition of a list of companies or people from a person's idea for it. Each \
morning a researcher will read the definition and add to the list from the web, unattended.

- title: a few words.
- kinds: "person" only if the idea asks for people.
- criteria: two to five sentences, each of which can be settled from a public web page. Keep every \
condition of the idea, such as a region. Let one say what stays out.
- sectors: five to fifteen that do not overlap, each with other words that sources use for it. A \
word may appear once in the whole definition.
- forbidden: catch-alls such as "Other", which are no sector.
- fields: at most five facts that matter for this list and that web pages state. Names are \
lower_case. Leave out what every entry has: name, website, description, address, city, state, \
country, phone, title, company. No contact details. Give options only for a closed set of values.
- searches: three to seven web searches from different angles, one of them for recent news.
"""


class _Sector(BaseModel):
    name: str
    synonyms: list[str]


class _Field(BaseModel):
    name: str
    type: FieldType
    description: str
    options: list[str]


class Draft(BaseModel):
    """It has no files, URLs or totals, which a model could only invent."""

    title: str
    kinds: list[Kind]
    criteria: list[str] = Field(min_length=1)
    sectors: list[_Sector]
    forbidden: list[str]
    fields: list[_Field]
    searches: list[str] = Field(min_length=1)


def skeleton(idea: str) -> dict[str, Any]:
    """A valid definition, with the keys that are worth filling in."""
    idea = " ".join(idea.split())
    slug = slugify(idea, separator="_", max_length=MAX_SLUG_LENGTH, word_boundary=True)
    if not slug or len(idea) > MAX_IDEA_LENGTH:
        raise InputError(
            f'Describe the list in up to {MAX_IDEA_LENGTH:,} characters: "robotics firms in Idaho".'
        )
    document: dict[str, Any] = {
        "slug": slug,
        "title": (idea[0].upper() + idea[1:])[:_LONGEST_TITLE],
        "visibility": "private",
        "kinds": ["company"],
        "criteria": [f"Fits this description: {idea}"],
        "taxonomy": None,
        "fields": {},
        "exclude": {"domains": []},
        "sources": [{"search": idea}, {"search": f"{idea}: news of the past week"}],
        "schedule": {"cron": "0 6 * * *", "timezone": _local_zone()},
        "budget": {"additions": 25, "turns": 40},
        "coverage": [],
        "stale_after_days": 90,
    }
    parse_definition(document, None)
    return document


def draft_definition(llm: Llm, idea: str) -> dict[str, Any]:
    """Ask for a draft and, if it is not valid, once more with what was wrong."""
    frame = skeleton(idea)
    prompt = f"The idea: {idea}"
    for _ in range(2):
        draft = llm.ask(_INSTRUCTIONS, prompt, Draft)
        document = frame | _as_keys(draft)
        try:
            parse_definition(document, None)
        except InputError as error:
            fault = error
            prompt += f"\n\nYour draft: {draft.model_dump_json()}\n\n{error}"
        else:
            return document
    raise BadAnswerError(f"{llm.name} twice drafted a definition that is not valid. {fault}")


def _as_keys(draft: Draft) -> dict[str, Any]:
    taxonomy = {
        "sectors": [sector.name for sector in draft.sectors],
        "synonyms": {word: sector.name for sector in draft.sectors for word in sector.synonyms},
        "forbidden": draft.forbidden,
    }
    fields = {
        field.name: {"type": field.type, "description": field.description, "evidence": "public"}
        | ({"enum": field.options} if field.options else {})
        for field in draft.fields
    }
    return {
        "title": draft.title,
        "kinds": draft.kinds,
        "criteria": draft.criteria,
        "taxonomy": taxonomy if draft.sectors else None,
        "fields": fields,
        "sources": [{"search": search} for search in draft.searches],
    }


def _local_zone() -> str:
    name = os.environ.get("TZ") or str(Path("/etc/localtime").resolve())
    name = name.removeprefix(":").rpartition("zoneinfo/")[2]
    return name if name in available_timezones() else "UTC"
