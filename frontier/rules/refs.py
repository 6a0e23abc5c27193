"""How an Issue or a pull request is named."""

from typing import NamedTuple, Self


class Ref(NamedTuple):
    project: str
    """`owner/name`, in lower case."""
    number: int

    def __str__(self) -> str:
        return f"{self.project}#{self.number}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """The reverse of `str()`."""
        project, _, number = text.partition("#")
        return cls(project.lower(), int(number))
