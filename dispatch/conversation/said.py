"""Words from `hostler task say` and the Dashboard. They are trusted from here, never from their comment."""

from dispatch.conversation.vetting import Said
from dispatch.store.facts import FactStore
from dispatch.store.projects import ProjectNames
from frontier.rules.refs import Ref


class SaidStore:
    def __init__(self, facts: FactStore, projects: ProjectNames) -> None:
        self._facts = facts
        self._projects = projects
        self.transaction = facts.transaction

    def on(self, ref: Ref) -> list[Said]:
        """Oldest first. They stay with the Issue, as its comments do."""
        stored = self._facts.get("said", self._name(ref))
        return [Said(*each) for each in stored["said"]] if stored else []

    def add(self, ref: Ref, said: Said) -> int:
        """Returns its number, counted from 1."""
        everything = [*self.on(ref), said]
        self._facts.put("said", self._name(ref), {"said": everything})
        return len(everything)

    def _name(self, ref: Ref) -> str:
        return f"{self._projects.id_of(ref.project)}#{ref.number}"
