"""Choosing the LLM that the settings name. The Anthropic SDK is slow to import, so it waits."""

from typing import TYPE_CHECKING

from onlydata.outside.asking import (
    BadAnswerError,
    KeyRefusedError,
    Llm,
    LlmError,
    LlmUnavailableError,
)
from onlydata.outside.local_llm import LocalLlm
from onlydata.store.settings import Settings

if TYPE_CHECKING:
    from anthropic import Anthropic

__all__ = [
    "BadAnswerError",
    "KeyRefusedError",
    "Llm",
    "LlmError",
    "LlmUnavailableError",
    "anthropic_client",
    "choose_llm",
]


def choose_llm(settings: Settings) -> Llm | None:
    """A server named for classifiers comes before Claude, whose key may be for the agent alone."""
    if settings.llm_url:
        return LocalLlm(settings.llm_url, settings)
    if settings.anthropic_api_key:
        from onlydata.outside.claude import Claude

        return Claude(settings)
    return None


def anthropic_client(settings: Settings) -> "Anthropic":
    from onlydata.outside.claude import Client, client_options

    return Client(**client_options(settings))
