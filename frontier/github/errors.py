"""The ways in which a call to GitHub fails."""


class GitHubError(Exception):
    def __init__(self, status: int | None, message: str) -> None:
        super().__init__(message)
        self.status = status
        self.message = message


class Unavailable(GitHubError):
    """The network, a timeout or a 5xx. A write may have taken effect all the same."""


class TimedOut(Unavailable):
    """GitHub did not answer before the deadline."""


class TooHeavy(Unavailable):
    """GitHub gave up on a query, and would do so every time."""


class RateLimited(Unavailable):
    def __init__(self, status: int | None, message: str, retry_at: float) -> None:
        super().__init__(status, message)
        self.retry_at = retry_at


class Unauthorized(GitHubError):
    """401, or the App has no key to sign with."""


class NotFound(GitHubError):
    """404, which is also what GitHub says of anything that the App may not see."""


class Gone(GitHubError):
    """410: the Issue was deleted, or Issues are turned off."""


class Moved(GitHubError):
    """A redirect, as for a renamed repository or a transferred Issue."""

    def __init__(self, status: int | None, message: str, location: str) -> None:
        super().__init__(status, message)
        self.location = location


class Forbidden(GitHubError):
    """403, or the App is not installed there."""


class Rejected(GitHubError):
    """405, 409 or 422: GitHub understood the request and refused it."""
