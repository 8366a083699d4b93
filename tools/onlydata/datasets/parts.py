"""What the parts of a definition share: strict models, and errors that point at a key."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import ErrorDetails

from onlydata.identity.domains import registrable_domain

_MAX_PROBLEMS = 10


class Part(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _is_an_object(cls, given: object) -> object:
        if not isinstance(given, dict | cls):
            raise ValueError(f"should be an object with keys among {', '.join(cls.model_fields)}")
        return given


class BadKeysError(ValueError):
    """Faults that a validator found below the key it was given: dotted key to cause."""

    def __init__(self, causes: dict[str, str]) -> None:
        super().__init__(causes)
        self.causes = causes


def as_domain(text: str) -> str:
    domain = registrable_domain(text)
    if domain is None:
        raise ValueError(f"{text!r} is not a domain such as acme.example")
    return domain


Label = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Sentence = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=2000)]
Domain = Annotated[str, AfterValidator(as_domain)]


def describe_errors(error: ValidationError) -> str:
    """Word each fault as `key.path: cause`."""
    problems = [problem for detail in error.errors() for problem in _problems(detail)]
    more = len(problems) - _MAX_PROBLEMS
    return "; ".join(problems[:_MAX_PROBLEMS]) + (f"; and {more} more" if more > 0 else "")


def _problems(detail: ErrorDetails) -> list[str]:
    where = [part for part in detail["loc"] if part != "[key]"]
    raised = detail.get("ctx", {}).get("error")
    if isinstance(raised, BadKeysError):
        return [f"{_dotted([*where, key])}: {cause}" for key, cause in raised.causes.items()]
    wording = {
        "extra_forbidden": "unknown key",
        "missing": "required",
        "dict_type": "should be an object",
        "value_error": str(raised),
    }
    cause = wording.get(detail["type"], detail["msg"].removeprefix("Input "))
    return [f"{_dotted(where)}: {cause}"]


def _dotted(where: Sequence[str | int]) -> str:
    steps = (f"[{part}]" if isinstance(part, int) else f".{part[:80]}" for part in where)
    return "".join(steps).removeprefix(".")
