"""Renews a lease from a thread of its own, while this process lives."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from onlydata.errors import ServiceError
from onlydata.store.database import Connection, Database

_log = logging.getLogger(__name__)


@contextmanager
def heartbeat(
    db: Database, holder: str, seconds: float, renew: Callable[[Connection], None]
) -> Iterator[None]:
    finished = threading.Event()

    def beat() -> None:
        while not finished.wait(seconds):
            try:
                with db.transaction() as conn:
                    renew(conn)
            except ServiceError as error:
                _log.warning("Could not renew the lease of %s: %s", holder, error)

    heart = threading.Thread(target=beat, daemon=True)
    heart.start()
    try:
        yield
    finally:
        finished.set()
        heart.join()
