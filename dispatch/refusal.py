"""How a request is turned down, the same through every way in."""


class Refusal(Exception):
    def __init__(self, code: str, message: str) -> None:
        """`message` is one line: what happened, to what, and what to do next."""
        super().__init__(f"{code}: {message}")
        self.code = code
        self.message = message
