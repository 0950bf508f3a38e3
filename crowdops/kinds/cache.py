"""A cache whose limit is in bytes, since items' files differ a thousandfold in size."""

import threading
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class SizedCache(Generic[T]):
    """The oldest entries go first. The newest stays, however large."""

    def __init__(self, most_bytes: int) -> None:
        self._room, self._lock = most_bytes, threading.Lock()
        self._entries: dict[Hashable, tuple[T, int]] = {}

    def get(self, key: Hashable) -> T | None:
        entry = self._entries.get(key)
        return entry[0] if entry else None

    def keep(self, key: Hashable, value: T, size: int) -> T:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, size
                self._room -= size
            while self._room < 0 and len(self._entries) > 1:
                self._room += self._entries.pop(next(iter(self._entries)))[1]
        return value
