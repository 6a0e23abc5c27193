"""The control that tries a Project's `setup` and `verify` on its base."""

from dispatch.controls.base import Answer, IssueLookup, asking_github
from dispatch.projects.environments import EnvironmentStatus
from dispatch.projects.renewals import Renewals
from dispatch.projects.upkeep import ProjectUpkeep
from dispatch.refusal import Refusal
from frontier.github.budget import Urgency


class EnvironmentControls:
    def __init__(
        self, lookup: IssueLookup, upkeep: ProjectUpkeep, renewals: Renewals, status: EnvironmentStatus
    ) -> None:
        self._lookup = lookup
        self._upkeep = upkeep
        self._renewals = renewals
        self._status = status

    async def try_commands(self, typed: str) -> Answer:
        project = self._lookup.project(typed)
        with asking_github(name := project.name):
            head = await self._upkeep.follow(project, Urgency.PICK)
        if any(each.is_trial for each in self._status.activities().get(name, ())):
            return Answer(f"the commands of {name} are being tried already")
        if head is None:
            raise Refusal("no_base", f"the base of {name} has no commit; push one, or correct `base`")
        if not (machine := next(iter(self._renewals.machines_for(name)), None)):
            raise Refusal("no_machine", f"no Machine that {name} may use is connected and able")
        self._renewals.start_trial(name, head, machine)
        return Answer(f"trying the commands of {name} on {machine}, with no agent")
