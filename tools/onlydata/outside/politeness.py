"""How much one host is asked at once."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from threading import Lock, Semaphore

from onlydata.outside.failures import FetchError, seconds_left

REQUESTS_AT_ONCE = 4
_MAX_PAUSE_SECONDS = 3600


class Politeness:
    def __init__(self) -> None:
        self._slots: dict[str, Semaphore] = defaultdict(lambda: Semaphore(REQUESTS_AT_ONCE))
        self._callers: Counter[str] = Counter()
        self._next_start: dict[str, float] = {}
        self._paused_until: dict[str, float] = {}
        self._lock = Lock()

    @contextmanager
    def turn(self, host: str, spacing: float, deadline: float) -> Iterator[None]:
        """Wait for a free slot, and until `spacing` seconds after the host's previous request."""
        with self._slot(host, deadline):
            if spacing:
                self._keep_distance(host, spacing, deadline)
            if (pause := self._paused_until.get(host, 0) - time.monotonic()) > 0:
                raise FetchError("blocked", f"The site asked for a pause. Try in {pause:.0f} s")
            yield

    def pause(self, host: str, retry_after: str) -> None:
        until = time.monotonic() + min(retry_seconds(retry_after), _MAX_PAUSE_SECONDS)
        with self._lock:
            self._paused_until = _still_ahead(self._paused_until) | {host: until}

    @contextmanager
    def _slot(self, host: str, deadline: float) -> Iterator[None]:
        with self._lock:
            slots = self._slots[host]
            self._callers[host] += 1
        try:
            if not slots.acquire(timeout=seconds_left(deadline)):
                raise TimeoutError
            try:
                yield
            finally:
                slots.release()
        finally:
            with self._lock:
                self._callers[host] -= 1
                if not self._callers[host]:
                    del self._callers[host], self._slots[host]

    def _keep_distance(self, host: str, spacing: float, deadline: float) -> None:
        with self._lock:
            now = time.monotonic()
            start = max(now, self._next_start.get(host, now))
            if start >= deadline:
                raise TimeoutError
            self._next_start = _still_ahead(self._next_start) | {host: start + spacing}
        time.sleep(start - now)


def retry_seconds(retry_after: str) -> float:
    """Read a Retry-After header, which holds seconds or a date. Anything else is no wait."""
    if retry_after.isdecimal():
        return float(retry_after)
    try:
        return (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (TypeError, ValueError, OverflowError):
        return 0


def _still_ahead(moments: dict[str, float]) -> dict[str, float]:
    now = time.monotonic()
    return {host: moment for host, moment in moments.items() if moment > now}
