"""How a request is turned down, the same through every way in."""

from collections.abc import Mapping

from frontier.rules.why import Private, Why


class Refusal(Exception):
    def __init__(self, code: str, message: str, private: Private | None = None) -> None:
        """`message` is one line: what happened, to what, and what to do next."""
        self.why = Why(code, message, private=private)
        self.code = code
        self.message = self.why.full
        """With any private detail, so for the operator only. Others are shown `why`."""
        super().__init__(f"{code}: {self.message}")

    @classmethod
    def because(cls, why: Why) -> "Refusal":
        return cls(why.code, why.text, why.private)


class NeedsConsent(Refusal):
    """A question for the caller. The request is accepted when it is made again with `key` agreed to."""

    def __init__(self, key: str, question: str) -> None:
        super().__init__("needs_consent", question)
        self.key = key


def complaint_in(detail: Mapping[str, object]) -> str:
    """The words of one of pydantic's errors, without the lead that it gives those of our own checks."""
    return str(detail["msg"]).removeprefix("Value error, ")
