"""A short memory for answers that many threads ask for at once."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Lock
from typing import Generic, TypeVar

Value = TypeVar("Value")


class Memo(Generic[Value]):
    """One thread computes while the others wait for it. A failure is shared but not kept."""

    def __init__(self, *, seconds: float, size: int) -> None:
        self._seconds, self._size = seconds, size
        self._entries: OrderedDict[Hashable, tuple[float, Future[Value]]] = OrderedDict()
        self._lock = Lock()

    def get(self, key: Hashable, compute: Callable[[], Value], wait: float) -> Value:
        mine: Future[Value] = Future()
        with self._lock:
            expiry, answer = self._entries.pop(key, (0.0, mine))
            if expiry <= time.monotonic():
                expiry, answer = time.monotonic() + self._seconds, mine
            self._entries[key] = expiry, answer
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        if answer is mine:
            try:
                mine.set_result(compute())
            except BaseException as error:
                with self._lock:
                    self._entries.pop(key, None)
                mine.set_exception(error)
                raise
        return answer.result(wait)
