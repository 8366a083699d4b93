"""Why a fetch gave no page."""

import time
from typing import Literal

from onlydata.errors import InputError, ServiceError

FailureKind = Literal[
    "no_such_domain",
    "not_public",
    "robots",
    "blocked",
    "timeout",
    "unreachable",
    "too_large",
    "bad_url",
]


class OfflineError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "Sites and DNS are contacted only when online. Pass --online or set ONLYDATA_ONLINE=1."
        )


class FetchError(ServiceError):
    """`url` is the hop that failed, and `redirects` are the URLs that led to it."""

    def __init__(
        self, kind: FailureKind, cause: str, url: str = "", redirects: tuple[str, ...] = ()
    ) -> None:
        super().__init__(kind, cause, url, redirects)
        self.kind, self.cause, self.url, self.redirects = kind, cause, url, redirects

    def __str__(self) -> str:
        return f"Cannot fetch {self.url}: {self.cause}." if self.url else f"{self.cause}."

    @property
    def is_certain(self) -> bool:
        """True if there is no public page at this URL; false if it could not be checked."""
        return self.kind in ("no_such_domain", "not_public", "bad_url")


def seconds_left(deadline: float) -> float:
    left = deadline - time.monotonic()
    if left <= 0:
        raise TimeoutError
    return left
