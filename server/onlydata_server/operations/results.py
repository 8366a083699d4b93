"""What a caller is told: a result as JSON, or a failure as one message."""

import logging
import secrets
from typing import TYPE_CHECKING, Any

from onlydata.errors import OnlyDataError

if TYPE_CHECKING:
    from pydantic import BaseModel

logger = logging.getLogger(__name__)


def as_document(result: "BaseModel") -> dict[str, Any]:
    return result.model_dump(mode="json", by_alias=True)


def failure_message(error: Exception) -> str:
    """Only our own errors are fit to show. Any other may hold SQL or data, and goes to the log."""
    if isinstance(error, OnlyDataError):
        return str(error)
    incident = secrets.token_hex(4)
    logger.error("Unexpected error %s", incident, exc_info=error)
    return (
        f"OnlyData met an unexpected error. Its log (stderr) has the details under {incident}. "
        "Check the set-up with `onlydata doctor`, and report the log if it happens again."
    )
