"""What the server holds between requests. It may lose any of it at any time."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

from underpaint_common.protocol import Gone

_Value = TypeVar("_Value")


class Cache(Generic[_Value]):
    """Drops the least recently used entries, but never the newest."""

    def __init__(self, most_entries: int, most_bytes: int) -> None:
        self._most_entries, self._most_bytes = most_entries, most_bytes
        self._entries: OrderedDict[str, tuple[_Value, int]] = OrderedDict()
        self._lock = threading.Lock()

    def put(self, key: str, value: _Value, size: int) -> None:
        with self._lock:
            self._entries[key] = value, size
            self._entries.move_to_end(key)
            while len(self._entries) > 1 and self._overfull():
                self._entries.popitem(last=False)

    def get(self, key: str) -> _Value:
        with self._lock:
            if key not in self._entries:
                raise Gone("The server no longer holds this picture. Try again.")
            self._entries.move_to_end(key)
            return self._entries[key][0]

    def drop(self, key: str) -> None:
        with self._lock:
            self._entries.pop(key, None)

    def _overfull(self) -> bool:
        size = sum(size for _, size in self._entries.values())
        return len(self._entries) > self._most_entries or size > self._most_bytes
