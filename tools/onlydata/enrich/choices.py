"""Classifiers whose answer is one word from a fixed list."""

from collections.abc import Mapping
from typing import Any, Literal, get_args

from pydantic import create_model

from onlydata.enrich.model import Answer, Prompt, Result, Subject

UNKNOWN = "unknown"


def choice_prompt(attribute: str, question: str, meanings: Mapping[str, str]) -> Prompt[Answer]:
    """`meanings` says when each value is the right one."""
    values = Literal[(*meanings, UNKNOWN)]  # type: ignore[valid-type]
    definition: dict[str, Any] = {attribute: (values, ...)}
    lines = [f"- {value}: {meaning}" for value, meaning in meanings.items()]

    def read(_: Subject, answer: Answer) -> Result:
        value = getattr(answer, attribute)
        return Result() if value == UNKNOWN else Result({attribute: value})

    answer = create_model("Classification", __base__=Answer, **definition)
    return Prompt("\n".join([question, *lines]), answer, read)


def choices_of(prompt: Prompt[Any] | None, attribute: str) -> list[str]:
    """The values that the prompt's answer may give the attribute, if they are a fixed list."""
    field = prompt.answer.model_fields.get(attribute) if prompt else None
    values = get_args(field.annotation) if field else ()
    return [value for value in values if isinstance(value, str) and value != UNKNOWN]
