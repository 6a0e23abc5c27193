"""The ways to write an Issue's name in lower-case text: `#12`, `acme/app#12`, `gh-12`, `#12-#15`, a URL."""

import re

from frontier.rules.refs import Ref

MAX_NUMBER = 2**31 - 1
RANGE_ALLOWANCE = 1000
"""The most Issues that one body's ranges may stand for. Past it, a range is only its two ends."""

_NUMBER = r"0{0,3}+[1-9][0-9]{0,9}+(?![^\W_]|\.\d)"
_PROJECT = r"[a-z0-9][a-z0-9_-]{0,38}+/[a-z0-9_.-]{1,100}+"
_URL = r"(?:https?://|(?<![\w./-])(?:[a-z0-9-]++\.)++[a-z]++/(?=[^\s/#]*+/)|(?<!\S)\.{0,2}/(?=[\w.]))"
_HASH = r"(?:(?<![^\W_])(?:issue|pr)?|(?<=blocked by)|(?<=depends on)|(?<=[^\0-\u2fff]))(?<![&#])#"
_RANGE = rf"(?:(?:[-\u2013]|\.\.\.?)#?| (?:\u2013|through|thru) #)(?P<last>{_NUMBER})"
_FILE = re.compile(r"\.(?:md|mdx|html?|rst|txt|pdf|ya?ml)$")

MAY_REFER = re.compile(r"#[0-9]|gh-[0-9]|/(?:issues|pulls?)/[0-9]")
REFERENCE = (
    rf"(?P<url>{_URL}[^\s<>(),;|]*+)"
    rf"|(?P<ref>(?:(?<![\w./-])(?P<project>{_PROJECT})#|{_HASH}|(?<![\w/-])gh-)"
    rf"(?P<number>{_NUMBER})(?:{_RANGE})?)"
)
"""Any URL matches, so that nothing inside one is taken for a word or a reference."""


class References:
    """Resolves the references in one Issue's body."""

    def __init__(self, issue: Ref, host: str) -> None:
        self.issue = issue
        self._allowance = RANGE_ALLOWANCE
        site = rf"(?:https?://)?(?:www\.|redirect\.)?{re.escape(host.lower())}"
        repository = rf"(?:{site})?/(?P<project>{_PROJECT})|\.\.?(?:/\.\.)*"
        self._address = re.compile(rf"(?:{repository})/(?:issues|pulls?)/(?P<number>{_NUMBER})")

    def of(self, token: re.Match[str]) -> list[Ref]:
        """What a match of REFERENCE stands for."""
        found = self._address.match(token["url"]) if token["url"] else token
        if not found or _FILE.search(token["project"] or ""):
            return []
        first, last = int(found["number"]), int(token["last"] or 0)
        numbers = [first, last] if last > first else [first]
        if first < last <= first + self._allowance:
            self._allowance -= last - first
            numbers = list(range(first, last + 1))
        project = found["project"] or self.issue.project
        return [Ref(project, number) for number in numbers if number <= MAX_NUMBER]
