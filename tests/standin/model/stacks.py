"""Stacks: a line of pull requests, each based on the one below, that a person has registered."""

import itertools
from dataclasses import dataclass, field

from tests.standin.model.accounts import Node
from tests.standin.refusal import Refused


@dataclass(eq=False)
class Stack(Node):
    repo: object = field(repr=False)
    id: int
    number: int
    base: str
    pulls: list
    """Lowest first. Merged ones stay."""
    created_at: int
    prefix = "PRS"

    def position(self, pull):
        return self.pulls.index(pull) + 1

    async def merge_up_to(self, pull, method, by, sha=None):
        """Merge `pull` and every open pull request below it, or none. `sha` pins only `pull`."""
        members = [each for each in self.pulls[: self.position(pull)] if each.state == "open"]
        for member in members:
            member.require_ready(by, sha if member is pull else None)
        for member in members:
            merged = member.merge_alone(method, by)
            for above in self.pulls:
                if above.state == "open" and above.base == member.head:
                    above.move_to(self.base, by)
        return merged

    async def dissolve(self, by="writer"):
        self.repo.require(by, "write")
        self.repo.stacks.remove(self)
        for pull in self.pulls:
            pull.stack = None
            pull.touch()


class Stacks:
    def __init__(self):
        self.stacks = []

    async def stack(self, *pulls, by="writer"):
        """Register pull requests as a stack, lowest first."""
        self.require(by, "write")
        in_line = all(upper.base == lower.head for lower, upper in itertools.pairwise(pulls))
        if len(pulls) < 2 or not in_line or any(pull.stack or pull.state != "open" for pull in pulls):
            raise Refused(422, "A stack needs open pull requests, each based on the one before it")
        github = self.github
        self.last_number += 1
        stack = Stack(self, github.new_id(), self.last_number, pulls[0].base, list(pulls), github.now())
        self.stacks.append(github.register(stack))
        for pull in pulls:
            pull.stack = stack
            pull.touch()
            pull.tell("stacked", by)
        return stack
