"""Idempotency keys: a form that is sent again because its answer was lost acts only once."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

T = TypeVar("T")
KEYS_KEPT = 1000


@dataclass
class _Attempts(Generic[T]):
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    answer: T | None = None


class AnswerCache(Generic[T]):
    def __init__(self) -> None:
        self._by_key: dict[Hashable, _Attempts[T]] = {}

    async def once(self, key: Hashable, act: Callable[[], Awaitable[T]]) -> T:
        """Returns the first answer for this key. An act that raised has no answer, and is tried again."""
        attempts = self._by_key.setdefault(key, _Attempts())
        if len(self._by_key) > KEYS_KEPT:
            del self._by_key[next(iter(self._by_key))]
        async with attempts.lock:
            if attempts.answer is None:
                attempts.answer = await act()
            return attempts.answer
