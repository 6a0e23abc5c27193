"""What someone who is signed in may see. Pure."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from dispatch.refusal import Refusal

# Not the name that someone has typed in vain: hiding that would tell them that it exists.
NAME = re.compile(r"(?<![\w.-])(?<!there is no project ')([\w.-]+/[\w.-]*[\w-])(#[0-9]+)?")
OF_THE_WHOLE_FLEET = (
    # A Machine or a Credential is held for what went wrong in some Project's Run.
    (re.compile(r"((?:machine \S+|credential \S+|fleet) is held until [^U]+UTC): .*", re.DOTALL), r"\1"),
    (re.compile(r"(credential \S+ is parked: [^(]+) \(.*\);", re.DOTALL), r"\1;"),
    (re.compile(r"(the daily budget is spent) \([^)]*\)"), r"\1"),
    (re.compile(r"; (?:valid: [^;/]*/|waiting: )[^;]*\Z"), ""),
)


@dataclass(frozen=True)
class Visibility:
    """People with equal visibility are shown equal pages, which are then made once."""

    projects: frozenset[str] | None = None
    """None for the operator, who also sees what is no longer watched."""
    hidden: frozenset[str] = frozenset()
    """The other watched Projects."""
    admin: bool = True

    @property
    def whole(self) -> bool:
        """May see what sums up every Project, or may quote any of them."""
        return self.admin and not self.hidden

    def sees(self, project: str) -> bool:
        return self.projects is None or project in self.projects

    def among(self, projects: Iterable[str]) -> list[str]:
        return sorted(filter(self.sees, projects))

    def needs_admin(self) -> None:
        if not self.admin:
            raise Refusal("forbidden", "only the operator, or a login in server.admins, may change this")

    def told(self, text: str) -> str:
        """One of Hostler's own sentences, less what it says of other Projects."""
        if self.whole:
            return text
        for pattern, kept in OF_THE_WHOLE_FLEET:
            text = pattern.sub(kept, text)
        return NAME.sub(self._name, text)

    def _name(self, match: re.Match[str]) -> str:
        project = match[1].lower()
        if match[2]:
            return match[0] if self.sees(project) else "an Issue of another Project"
        return "another Project" if project in self.hidden else match[0]
