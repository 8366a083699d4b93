"""What models reach the outside with, and which setting is missing when they cannot."""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from onlydata.store.database import Database
from onlydata.store.settings import Settings

if TYPE_CHECKING:
    from onlydata.outside.dns import Resolver
    from onlydata.outside.web import Fetcher

# Returns None when the service is there, or else the setting that turns it on.
Need = Callable[[Settings], str | None]


def online(settings: Settings) -> str | None:
    return None if settings.online else "--online or ONLYDATA_ONLINE=1"


class Services:
    """Shared by a worker's threads. Each client is made when a model first asks for it."""

    def __init__(self, db: Database, settings: Settings) -> None:
        self.db = db
        self.settings = settings
        self._making = threading.Lock()
        self._fetcher: Fetcher | None = None
        self._resolver: Resolver | None = None

    @property
    def fetcher(self) -> "Fetcher":
        from onlydata.outside.web import Fetcher

        with self._making:
            self._fetcher = self._fetcher or Fetcher(self.settings)
            return self._fetcher

    @property
    def resolver(self) -> "Resolver":
        from onlydata.outside.dns import Resolver

        with self._making:
            self._resolver = self._resolver or Resolver(self.settings)
            return self._resolver

    def close(self) -> None:
        if self._fetcher:
            self._fetcher.close()
