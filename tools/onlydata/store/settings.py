"""The `ONLYDATA_*` environment variables."""

from pathlib import Path
from typing import Any, Self

from platformdirs import user_data_path
from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, SettingsConfigDict

from onlydata.errors import InputError


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="ONLYDATA_", env_ignore_empty=True, str_strip_whitespace=True
    )

    home: Path = Field(default_factory=lambda: user_data_path("onlydata", appauthor=False))
    database_url: str | None = Field(default=None, repr=False)
    online: bool = False

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @model_validator(mode="wrap")
    @classmethod
    def _name_the_variable(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(values)
        except ValidationError as error:
            # Pydantic's own text repeats the value, which may be a secret.
            first = error.errors()[0]
            variable = f"ONLYDATA_{first['loc'][0]}".upper()
            raise InputError(f"{variable}: {first['msg']}. Correct it or unset it.") from None
