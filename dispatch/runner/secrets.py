"""The secret values that Hostler knows of, so that none reaches a log, a comment or a commit."""

from base64 import b64encode
from collections import deque
from collections.abc import Iterator
from itertools import chain
from urllib.parse import quote

MASK = "[secret]"
SHORTEST = 8
"""Anything shorter turns up in ordinary text."""
TOKEN_PREFIX = "ghs_"
TOKENS_KEPT = 256
"""Installation tokens expire within the hour, and new ones never stop coming."""


def _forms(value: str) -> Iterator[str]:
    """A value as programs commonly write it down."""
    yield value
    yield quote(value, safe="")
    yield from (line.strip() for line in value.splitlines() if not line.startswith("-----"))
    data = value.encode(errors="replace")
    for skipped in range(3):
        # Inside a longer base64 text, the value may start at any of three offsets.
        whole_groups = (len(data) - skipped) // 3 * 3
        yield b64encode(data[skipped : skipped + whole_groups]).decode()


class Secrets:
    def __init__(self) -> None:
        self._lasting: set[str] = set()
        self._tokens: deque[str] = deque(maxlen=TOKENS_KEPT)
        self.forms: tuple[str, ...] = ()
        """Every text that gives a secret away, longest first."""

    def learn(self, *values: str | None) -> None:
        for value in ((value or "").strip() for value in values):
            if len(value) < SHORTEST or value in self._lasting or value in self._tokens:
                continue
            if value.startswith(TOKEN_PREFIX):
                self._tokens.append(value)
            else:
                self._lasting.add(value)
            forms = {form for known in chain(self._lasting, self._tokens) for form in _forms(known)}
            self.forms = tuple(sorted((f for f in forms if len(f) >= SHORTEST), key=len, reverse=True))

    def scrub(self, text: str) -> str:
        for form in self.forms:
            text = text.replace(form, MASK)
        return text

    def split(self, text: str) -> tuple[str, str]:
        """Scrub a piece of a stream: what can be shown now, and an end that may be the start of a secret."""
        text = self.scrub(text)
        cut = len(text)
        for form in self.forms:
            at = text.find(form[0], max(len(text) - len(form) + 1, 0), cut)
            while at >= 0 and not form.startswith(text[at:]):
                at = text.find(form[0], at + 1, cut)
            cut = at if at >= 0 else cut
        return text[:cut], text[cut:]
