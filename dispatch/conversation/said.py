"""Words from `hostler task say` and the Dashboard: their copy in the store, and their comment."""

import re
from collections.abc import Iterable, Sequence

from dispatch.conversation.vetting import Said
from dispatch.store.facts import FactStore
from dispatch.store.projects import ProjectNames
from frontier.github.discussion import Post
from frontier.rules.markdown import defused, legible, literal
from frontier.rules.refs import Ref
from frontier.rules.status import has_key

COMMENT = re.compile(
    r".*\n<!-- hostler:said (?P<at>\d{1,12}\.\d{3}) -->\n"
    r"\*\*(?P<by>.*)\*\* says to the agent, through Hostler:\n\n(?P<quote>(?s:.*))"
)


def comment_key(at: float) -> str:
    return f"said-{at:.3f}"


def comment_for(said: Said) -> str:
    quote = "\n".join(f"> {line}" for line in defused(said.words).splitlines())
    lead = f"**{literal(said.by)}** says to the agent, through Hostler:"
    return f"<!-- hostler:said {said.at:.3f} -->\n{lead}\n\n{quote}"


def all_said(stored: Sequence[Said], posts: Iterable[Post], hostler: str) -> dict[int, Said]:
    """By their numbers. What a lost store held is read back from its comment, and takes that one's id."""
    keys = {comment_key(each.at) for each in stored}
    shown = ((post.id, _said_in(post)) for post in posts if post.author == post.editor == hostler)
    lost = {number: said for number, said in shown if said and comment_key(said.at) not in keys}
    return dict(enumerate(stored, 1)) | lost


def _said_in(post: Post) -> Said | None:
    """An agent's words in a comment of Hostler's can look like these, but cannot choose the comment's key."""
    found = COMMENT.fullmatch(post.body.replace("\r\n", "\n"))
    if not (found and has_key(comment_key(at := float(found["at"])), post.body)):
        return None
    words = re.sub(r"(?m)^> ?", "", found["quote"]).replace("&lt;", "<")
    return Said(legible(found["by"]).replace("\\", ""), words, at)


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
