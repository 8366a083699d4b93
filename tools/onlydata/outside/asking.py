"""What every LLM provider does: give a typed answer, or say why not."""

from abc import ABC, abstractmethod
from typing import TypeVar

from pydantic import BaseModel, ValidationError

from onlydata.errors import ServiceError

Answer = TypeVar("Answer", bound=BaseModel)
MAX_TOKENS = 4096


class LlmError(ServiceError):
    """The subclass says what to do next."""


class KeyRefusedError(LlmError):
    """The key, the account or the model's name is refused: pause the provider."""


class LlmUnavailableError(LlmError):
    """A rate limit, an overload or a broken connection: try again later."""


class BadAnswerError(LlmError):
    """This one request was refused, cut short or answered off the schema: fail the task."""


class Llm(ABC):
    """Safe to share between threads. `name` is the model's."""

    name: str
    # How many questions to put to it at once.
    concurrency: int

    def ask(
        self, system: str, prompt: str, answer_model: type[Answer], *, max_tokens: int = MAX_TOKENS
    ) -> Answer:
        text = self._complete(system, prompt, answer_model, max_tokens)
        try:
            return answer_model.model_validate_json(text)
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"]))[:80] or "answer"
            raise BadAnswerError(
                f"{self.name} answered off the schema, at {place!r}: {first['msg']}."
            ) from error

    @abstractmethod
    def close(self) -> None: ...

    @abstractmethod
    def _complete(
        self, system: str, prompt: str, answer_model: type[BaseModel], max_tokens: int
    ) -> str:
        """Return the text of a finished answer."""


def status_error(provider: str, status: int, detail: str, settings_to_check: str) -> LlmError:
    # The server's words are quoted, which also escapes control characters.
    said = f"{provider} answered {status}: {detail[:300]!r}."
    if status in (408, 409, 429) or status >= 500:
        return LlmUnavailableError(f"{said} Try again later.")
    # Anthropic reports spent credit and a reached spending limit as a bad request.
    is_unpaid = "credit balance" in detail or "usage limits" in detail
    if status in (400, 413, 422) and not is_unpaid:
        return BadAnswerError(said)
    return KeyRefusedError(f"{said} Check {settings_to_check}.")
