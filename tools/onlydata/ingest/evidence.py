"""The quotes that come with a record."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from onlydata.errors import InputError
from onlydata.ingest.values import storable_json


class Evidence(BaseModel):
    model_config = ConfigDict(extra="forbid")

    url: str = Field(max_length=4000)
    quote: str = Field(max_length=4000)


class _CheckedEvidence(Evidence):
    model_config = ConfigDict(extra="allow")


_SHAPES: dict[bool, TypeAdapter[Any]] = {
    False: TypeAdapter(list[Evidence]),
    True: TypeAdapter(list[_CheckedEvidence]),
}


def read_evidence(given: object, *, checked: bool) -> list[dict[str, Any]]:
    """Only evidence that has passed the gate may carry the gate's notes."""
    shape = _SHAPES[checked]
    try:
        evidence: list[dict[str, Any]] = shape.dump_python(
            shape.validate_python(given or []), mode="json"
        )
        storable_json(evidence)
    except (ValueError, InputError) as error:
        raise InputError("evidence must be a list of {url, quote}, both plain text.") from error
    return evidence
