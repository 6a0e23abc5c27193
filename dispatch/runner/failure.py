"""How a step of a Run says that the Run cannot go on, and the Outcome that this makes."""

import errno

import structlog

from dispatch.runner.git import GitError
from dispatch.runner.spec import Failure, FailureCode, Outcome

log = structlog.get_logger()

INTERRUPTED = Outcome(kind="interrupted")


class RunFailed(Exception):
    def __init__(self, code: FailureCode, message: str, resets_at: float | None = None) -> None:
        super().__init__(message)
        self.failure = Failure(code=code, message=message, resets_at=resets_at)


class Halted(Exception):
    """The Run was stopped, or its time ran out."""


def failed(code: FailureCode, text: str) -> Outcome:
    return Outcome(kind="failed", failure=Failure(code=code, message=text))


def outcome_of(error: Exception) -> Outcome:
    if isinstance(error, Halted):
        return INTERRUPTED
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or (
        isinstance(error, GitError) and error.disk_full
    ):
        return failed("disk_full", "The disk that holds the data folder is full. Free some space.")
    if isinstance(error, RunFailed):
        return Outcome(kind="failed", failure=error.failure)
    if isinstance(error, GitError):
        return failed("checkout_failed", f"The checkout could not be prepared: {error}")
    log.error("run crashed", exc_info=error)
    return failed(
        "internal_error", f"Hostler failed ({type(error).__name__}: {error}). Its log has the details."
    )
