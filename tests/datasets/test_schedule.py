from datetime import UTC, datetime, timedelta

import pytest
from pydantic import ValidationError

from onlydata.datasets.schedule import Schedule


def mornings(cron, zone, start, days):
    """The moments at which a scheduler that asks every ten minutes finds a new slot."""
    schedule = Schedule(cron=cron, timezone=zone)
    now = datetime.fromisoformat(start).replace(tzinfo=UTC)
    last, found = schedule.latest(now), []
    for _ in range(days * 24 * 6):
        expected = schedule.following(now)
        now += timedelta(minutes=10)
        if (slot := schedule.latest(now)) != last:
            assert slot == now == expected
            found.append(f"{slot.astimezone(schedule.zone):%d %H:%M %z}")
            last = slot
    return found


@pytest.mark.parametrize(
    ("cron", "zone", "start", "expected"),
    [
        ("0 6 * * *", "America/Boise", "2026-03-07", ["07 06:00 -0700", "08 06:00 -0600"]),
        ("0 6 * * *", "America/Boise", "2026-10-31", ["31 06:00 -0600", "01 06:00 -0700"]),
        ("30 2 * * *", "America/Boise", "2026-03-08", ["08 03:30 -0600", "09 02:30 -0600"]),
        ("30 1 * * *", "America/Boise", "2026-11-01", ["01 01:30 -0600", "02 01:30 -0700"]),
        ("0 0 * * *", "America/Santiago", "2026-09-05", ["05 00:00 -0400", "06 01:00 -0300"]),
        ("0 6 * * MON-fri", "Asia/Tokyo", "2026-12-26", ["28 06:00 +0900"]),
        ("0 6 * * 7", None, "2026-12-26", ["27 06:00 +0000"]),
    ],
)
def test_each_wall_clock_time_comes_once(cron, zone, start, expected):
    assert mornings(cron, zone, start, 2) == expected


def test_a_day_that_never_comes_is_refused():
    with pytest.raises(ValidationError, match="no such day"):
        Schedule(cron="0 6 31 2 *")
    assert Schedule(cron="0 6 29 2 *").latest(datetime(2027, 1, 1, tzinfo=UTC)).year == 2024
