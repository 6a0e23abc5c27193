"""How a request is turned down, the same through every way in."""

from collections.abc import Mapping


class Refusal(Exception):
    def __init__(self, code: str, message: str) -> None:
        """`message` is one line: what happened, to what, and what to do next."""
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message


def complaint_in(detail: Mapping[str, object]) -> str:
    """The words of one of pydantic's errors, without the lead that it gives those of our own checks."""
    return str(detail["msg"]).removeprefix("Value error, ")
