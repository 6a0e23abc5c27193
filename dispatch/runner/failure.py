"""How a step of a Run says that the Run cannot go on."""

from dispatch.runner.order import Failure, FailureCode


class RunFailed(Exception):
    def __init__(self, code: FailureCode, message: str) -> None:
        super().__init__(message)
        self.failure = Failure(code=code, message=message)
