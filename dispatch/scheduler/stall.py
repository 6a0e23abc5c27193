"""Logs once when no pass has completed for a full tick, and once more when one does."""

from collections.abc import Callable, Sized

import structlog

from dispatch.settings import Settings
from frontier.background import Background

log = structlog.get_logger()


class StallWatch:
    def __init__(self, settings: Callable[[], Settings], background: Background, live: Sized) -> None:
        self._settings = settings
        self._background = background
        self._live = live
        self._open_since: float | None = None
        self.stalled = False

    def began(self) -> None:
        if self._open_since is None:
            self._open_since = self._background.clock.now()
            self._background.later("stall", self._settings().fleet.tick, self._overdue)

    def completed(self) -> None:
        if self.stalled:
            log.info("auto-dispatch recovered", **self._figures())
        self._background.cancel("stall")
        self._open_since, self.stalled = None, False

    def _overdue(self) -> None:
        if self._settings().fleet.auto_dispatch:
            self.stalled = True
            log.warning("auto-dispatch stalled", **self._figures())

    def _figures(self) -> dict[str, float]:
        return {
            "elapsed_s": round(self._background.clock.now() - (self._open_since or 0), 1),
            "interval_s": self._settings().fleet.tick,
            "occupied_slots": len(self._live),
        }
