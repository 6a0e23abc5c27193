"""The cap on what a Run is told. What is past it goes into files that the agent can read."""

from collections.abc import Callable, Sequence
from hashlib import sha256

from dispatch.runner.spec import Attachment

CAP = 120_000
"""In characters: about 30,000 tokens, and room for an Issue of the greatest length."""
GLIMPSE = 400


class Allowance:
    """Hands out the cap to texts in the order that they ask, so the most important must ask first."""

    def __init__(self, store: Callable[[str, bytes], Attachment]) -> None:
        self._store = store
        self._left = CAP

    def fit(self, name: str, text: str) -> tuple[str, tuple[Attachment, ...]]:
        """The text, or else its beginning and a file with all of it."""
        if len(text) <= max(self._left, 2 * GLIMPSE):
            self._left -= len(text)
            return text, ()
        file = self.file(name, text)
        self._left -= GLIMPSE
        return f"{text[:GLIMPSE]}…\n\n(That is only its beginning. Read all of it in {file.name}.)", (file,)

    def newest(self, texts: Sequence[str]) -> int:
        """Take as many from the end as fit. Returns how many are left over at the beginning."""
        over = len(texts)
        while over and len(texts[over - 1]) <= self._left:
            over -= 1
            self._left -= len(texts[over])
        return over

    def file(self, name: str, text: str) -> Attachment:
        """Named after its content too, since a checkout keeps the files of its earlier Runs."""
        content = text.encode(errors="replace")
        return self._store(f"{name}-{sha256(content).hexdigest()[:8]}.md", content)
