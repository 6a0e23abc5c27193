"""The secret values that Hostler knows of, so that none reaches a log, a comment or a commit."""

import re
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
BLANKS = " \t\r\n"
WITHOUT_BLANKS = str.maketrans("", "", BLANKS)
LINE_BREAK = r"(?:[ \t]{0,80}\r?\n[ \t]{0,80})?"
SHORTEST_HELD = 4
"""Characters of a secret's start, before a line break, for which a stream waits to see the next line."""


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


def _wrapped(form: str) -> re.Pattern[str]:
    """Matches a form with line breaks anywhere in it, as `base64`, `fold` and YAML put them."""
    return re.compile(LINE_BREAK.join(map(re.escape, form)))


class Secrets:
    def __init__(self) -> None:
        self._lasting: set[str] = set()
        self._tokens: deque[str] = deque(maxlen=TOKENS_KEPT)
        self.forms: tuple[str, ...] = ()
        """Every text that gives a secret away, longest first."""
        self._wrappable: dict[str, str] = {}
        """Each form of a lasting secret by its text without blanks. Tokens never come near a sandbox."""

    @property
    def longest(self) -> int:
        """The most room that a secret takes when wrapped, for a search through a stream in windows."""
        return 4 * len(self.forms[0]) if self.forms else 0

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
            lasting = (form for known in self._lasting for form in _forms(known) if len(form) >= SHORTEST)
            self._wrappable = {form.translate(WITHOUT_BLANKS): form for form in lasting}

    def found_in(self, data: bytes) -> set[str]:
        """The secrets in some bytes, each exactly as it stands there."""
        plain = {form for form in self.forms if form.encode(errors="replace") in data}
        packed = data.translate(None, BLANKS.encode())
        present = (form for bare, form in self._wrappable.items() if bare.encode(errors="replace") in packed)
        return plain.union(*(_wrapped(form).findall(data.decode(errors="replace")) for form in present))

    def scrub(self, text: str) -> str:
        for form in self.forms:
            text = text.replace(form, MASK)
        if "\n" in text and self._wrappable:
            packed = text.translate(WITHOUT_BLANKS)
            for bare in sorted((bare for bare in self._wrappable if bare in packed), key=len, reverse=True):
                text = _wrapped(self._wrappable[bare]).sub(MASK, text)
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
        cut = min(cut, self._wrapped_start(text))
        return text[:cut], text[cut:]

    def _wrapped_start(self, text: str) -> int:
        """Where an end begins that may be the first lines of a wrapped secret."""
        end = text[-self.longest :]
        packed, held = end.translate(WITHOUT_BLANKS), 0
        for bare in self._wrappable:
            at = packed.find(bare[:SHORTEST_HELD], max(len(packed) - len(bare) + 1, 0))
            while at >= 0 and not bare.startswith(packed[at:]):
                at = packed.find(bare[:SHORTEST_HELD], at + 1)
            held = max(held, len(packed) - at) if at >= 0 else held
        if not held:
            return len(text)
        return len(text) - len(end) + [at for at, letter in enumerate(end) if letter not in BLANKS][-held]
