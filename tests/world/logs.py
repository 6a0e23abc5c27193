"""Keeps what the app logs in this process, for tests to read and for pytest to show on a failure."""

import logging
from contextlib import contextmanager

import structlog


class Recorder(logging.Handler):
    def __init__(self, echo):
        super().__init__(logging.ERROR)
        self.events = []
        self.unhandled = []
        """The tracebacks of crashed tasks, and of requests that were answered with a 500."""
        self._echo = echo

    def emit(self, record):
        self.unhandled.append(self.format(record))

    def keep(self, _logger, _level, event):
        self.events.append(dict(event))
        if event["event"].endswith(("crashed", "broke an invariant")):
            self.unhandled.append(f"{event['event']} ({event.get('task')}): {event.get('exception')}")
        if not self._echo:
            raise structlog.DropEvent
        return event


@contextmanager
def recording(echo):
    recorder, before = Recorder(echo), structlog.get_config()
    processors = [structlog.processors.add_log_level, structlog.processors.format_exc_info, recorder.keep]
    structlog.configure([*processors, structlog.dev.ConsoleRenderer(colors=False)])
    logging.getLogger("uvicorn.error").addHandler(recorder)
    try:
        yield recorder
    finally:
        logging.getLogger("uvicorn.error").removeHandler(recorder)
        structlog.configure(**before)
