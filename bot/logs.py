"""Logs: readable on a terminal, JSON lines anywhere else, and never a known secret."""

import logging
from collections.abc import Callable
from typing import Any, TextIO

import structlog
from structlog.typing import EventDict, Processor


class Scrubber:
    """Removes secrets from each value before rendering, which would escape them past recognition."""

    def __init__(self) -> None:
        self.scrub: Callable[[str], str] = str
        """Replaced once the secrets are known."""

    def __call__(self, _logger: object, _level: str, event: EventDict) -> EventDict:
        return {key: self._clean(value) for key, value in event.items()}

    def _clean(self, value: Any) -> Any:
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, dict):
            return {self.scrub(str(key)): self._clean(inner) for key, inner in value.items()}
        if type(value) in (list, tuple, set, frozenset):
            return [self._clean(inner) for inner in value]
        return self.scrub(str(value))


def configure(stream: TextIO, scrubber: Scrubber) -> None:
    """Libraries' warnings take the same way, so that every line has one form."""
    terminal = stream.isatty()
    stamp = structlog.processors.TimeStamper("%H:%M:%S" if terminal else "iso", utc=not terminal)
    processors: list[Processor] = [
        structlog.processors.add_log_level,
        stamp,
        structlog.processors.format_exc_info,
        scrubber,
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if terminal
        else structlog.processors.JSONRenderer(),
    ]
    formatter = structlog.stdlib.ProcessorFormatter
    handler = logging.StreamHandler(stream)
    handler.setFormatter(formatter(processors=[formatter.remove_processors_meta, *processors]))
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # Through `logging` too, which survives a closed terminal or a full disk where a bare write raises.
    own = logging.getLogger("hostler")
    own.setLevel(logging.INFO)
    structlog.configure(
        processors=[formatter.wrap_for_formatter],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: own,
    )
