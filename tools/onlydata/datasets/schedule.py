"""When a dataset's morning is due."""

import re
from datetime import UTC, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import field_validator

from onlydata.datasets.parts import Label, Part

_CRON_FIELDS = (
    ("minute", range(60), ""),
    ("hour", range(24), ""),
    ("day", range(1, 32), ""),
    ("month", range(1, 13), "jan feb mar apr may jun jul aug sep oct nov dec"),
    ("weekday", range(8), "sun mon tue wed thu fri sat"),
)
_CRON_TERM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/[1-9][0-9]?)?")


class Schedule(Part):
    cron: Label
    timezone: Label | None = None

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    @field_validator("cron")
    @classmethod
    def _five_fields_in_range(cls, cron: str) -> str:
        parts = cron.lower().split()
        if len(parts) != len(_CRON_FIELDS):
            raise ValueError("needs minute, hour, day, month and weekday, such as '0 6 * * *'")
        for part, (unit, numbers, names) in zip(parts, _CRON_FIELDS, strict=True):
            allowed = {None, *names.split(), *map(str, numbers), *(f"{n:02}" for n in numbers)}
            terms = map(_CRON_TERM.fullmatch, part.split(","))
            if not all(term and allowed.issuperset(term.groups()) for term in terms):
                raise ValueError(f"the {unit} {part!r} is not from {numbers[0]} to {numbers[-1]}")
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError(f"{name!r} is not a time zone such as America/Boise") from error
