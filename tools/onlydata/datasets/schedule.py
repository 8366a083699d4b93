"""When a dataset's morning is due."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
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
# No clock is put forward or back by more.
_LARGEST_SHIFT = timedelta(hours=2)


class Schedule(Part):
    """Cron times are wall-clock times, and each gives one moment.

    One that daylight saving repeats counts the first time. One that it skips comes that much later.
    """

    cron: Label
    timezone: Label | None = None

    @property
    def zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    def latest(self, now: datetime) -> datetime:
        """The last cron time that has passed."""
        return next(slot for slot in self._slots(now, backwards=True) if slot <= now)

    def following(self, now: datetime) -> datetime:
        return next(slot for slot in self._slots(now, backwards=False) if slot > now)

    def _slots(self, around: datetime, *, backwards: bool) -> Iterator[datetime]:
        from croniter import croniter  # Slow to import.

        start = around.astimezone(self.zone).replace(tzinfo=None)
        times = croniter(self.cron, start + (_LARGEST_SHIFT if backwards else -_LARGEST_SHIFT))
        step = times.get_prev if backwards else times.get_next
        while True:
            yield step(datetime).replace(tzinfo=self.zone, fold=0).astimezone(UTC)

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
        if parts[2] != "*":
            try:
                cls.model_construct(cron=cron, timezone=None).following(datetime.now(UTC))
            except ValueError as error:
                raise ValueError(f"no such day ever comes: {cron!r}") from error
        return cron

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str | None) -> str | None:
        try:
            return name and ZoneInfo(name).key
        except (ZoneInfoNotFoundError, ValueError, OSError) as error:
            raise ValueError(f"{name!r} is not a time zone such as America/Boise") from error
