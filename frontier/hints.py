"""A Hint: the Project or Issue that a webhook says to reread."""

from typing import Literal, NamedTuple


class Hint(NamedTuple):
    kind: Literal["issue", "comment", "pull", "commit", "push", "button", "projects"]
    """`commit` is a change to a commit's checks; `projects` one to repositories or installations."""
    project: str = ""
    number: int = 0
    """The Issue or the pull request. For a button, the Check run's id."""
    detail: str = ""
    """The SHA for `commit`, the branch for `push`, JSON of the click for `button`.

    For `pull` it is set only where Hostler itself has acted: to the new head's SHA, or to `closed`.
    """

    @property
    def is_echo(self) -> bool:
        return self.kind == "pull" and bool(self.detail)
