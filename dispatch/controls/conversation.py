"""Speaking to a Task's agent: by a comment, or through `hostler task say` and the Dashboard."""

from collections.abc import Callable

from dispatch.controls.base import Actor, Answer, IssueLookup
from dispatch.controls.runs import RunControls
from dispatch.conversation import wording
from dispatch.conversation.model import TextKind, key_of
from dispatch.conversation.phrases import asks_nothing, has_words, starts_with_mention
from dispatch.conversation.repositories import Repositories
from dispatch.conversation.said import SaidStore, comment_for, comment_key
from dispatch.conversation.vetting import Said
from dispatch.landing.landings import Landings
from dispatch.refusal import Refusal
from dispatch.runner.secrets import Secrets
from dispatch.task.events import Addressed, Answered
from dispatch.task.model import Phase, Task
from dispatch.task.on_run import has_report
from dispatch.task.service import TaskService
from dispatch.wording import is_person
from frontier.clock import Clock
from frontier.reports import Comment
from frontier.rules.markdown import legible, sentence, visible
from frontier.rules.refs import Ref
from frontier.service import Frontier

LONGEST_SAYING = 20_000
WHEN_HEARD = {
    Phase.RUNNING: "it is passed to the agent, which is at work",
    Phase.ASKING: "it answers the agent's question, and the work resumes",
    Phase.LANDING: "a repair will take it to the agent",
    Phase.STOPPED: "a repair will take it to the agent",
    Phase.IN_PLAN: "a repair of its plan will take it to an agent",
    Phase.PAUSED: "the agent hears it when it is resumed",
}


class ConversationControls:
    def __init__(
        self,
        lookup: IssueLookup,
        tasks: TaskService,
        landings: Landings,
        runs: RunControls,
        frontier: Frontier,
        repositories: Repositories,
        said: SaidStore,
        secrets: Secrets,
        clock: Clock,
        changed: Callable[[Ref], None],
    ) -> None:
        self._lookup = lookup
        self._tasks = tasks
        self._landings = landings
        self._runs = runs
        self._frontier = frontier
        self._repositories = repositories
        self._said = said
        self._secrets = secrets
        self._clock = clock
        self._changed = changed
        self._last_said = 0.0

    async def say(self, ref: Ref, by: Actor, text: str) -> Answer:
        # No two share a time, since that is in the key of their comment.
        self._last_said = max(self._clock.now(), self._last_said + 0.002)
        said = Said(by.name, self._secrets.scrub(_checked(text)), self._last_said)
        comment = await self._repositories.parsing([said.words], lambda: comment_for(said))
        await self._lookup.open_issue(ref)
        task = self._tasks.latest(ref)
        if not self._is_at_work(ref, task):
            needs = "only the agent of a task that waits, runs, asks or is in review can be spoken to"
            raise self._tasks.wrong_phase(ref, "not_active", needs)
        if _is_blocked(task):
            await self._runs.fix(ref, by, "")
        # Nothing is awaited from here on, so the repair's Run cannot have read the Conversation without it.
        with self._said.transaction():
            number = self._said.add(ref, said)
            self._frontier.announce(ref, comment_key(said.at), comment)
            self._address(ref, by.name, key_of(TextKind.SAID, number), is_news=True)
        self._changed(ref)
        when = WHEN_HEARD.get(task.phase if task else Phase.WAITING, "the agent hears it when its Run starts")
        return Answer(f"said on {ref}; {when}", str(ref))

    async def commented(self, comment: Comment, *, has_commands: bool) -> None:
        """A writer's comment can answer a question, and a mention takes up a blocked Landing."""
        if not is_person(comment.author):
            return
        if not comment.by_writer:
            self._note_left_out(comment)
            return
        if not (ref := await self._landings.issue_of(comment.on) if comment.on_pull else comment.on):
            return
        self._changed(ref)
        words = await self._repositories.parsing([comment.body], lambda: visible(comment.body))
        if has_commands or not has_words(words):
            return
        key = key_of(TextKind.COMMENT, comment.id)
        is_mention = starts_with_mention(words, await self._repositories.hostler())
        task = self._lookup.active_task(ref) or self._tasks.latest(ref)
        if task and key in task.heard.revisions:
            return
        self._address(ref, comment.author, key, is_news=not asks_nothing(words))
        if is_mention and not (task and task.phase is Phase.RUNNING):
            await self._mentioned(ref, task, comment)
        elif task and self._has_reported(ref, task) and not asks_nothing(words):
            self._frontier.announce(ref, f"reported-{task.workspace}", wording.AFTER_A_REPORT)

    def _address(self, ref: Ref, by: str, key: str, *, is_news: bool) -> None:
        task = self._tasks.get(ref)
        if task and task.phase is Phase.ASKING:
            self._tasks.send(ref, Answered(by))
        elif task and is_news:
            self._tasks.send(ref, Addressed(key))

    async def _mentioned(self, ref: Ref, task: Task | None, comment: Comment) -> None:
        """An open Landing finds the mention by itself, among what is unheard."""
        reply = "" if self._is_at_work(ref, task) else wording.NOT_AT_WORK
        if task and self._has_reported(ref, task):
            reply = wording.AFTER_A_REPORT
        if _is_blocked(task):
            by = Actor(comment.author, comment.author, at=comment.created, request=f"mention {comment.id}")
            try:
                await self._runs.fix(ref, by, "")
            except Refusal as refusal:
                reply = f"No repair was started: {sentence(self._secrets.scrub(refusal.why.text))}."
        if reply:
            self._frontier.announce(comment.on, f"mention-{comment.id}", reply)
        else:
            await self._frontier.react(comment, "+1")

    def _is_at_work(self, ref: Ref, task: Task | None) -> bool:
        """Whether there is, or will be, an agent to hear."""
        if task and task.open:
            return task.phase not in (Phase.CLOSING, Phase.DONE)
        issue = self._frontier.issue_status(ref)
        return bool(issue and issue.approval) or _is_blocked(task)

    def _has_reported(self, ref: Ref, task: Task) -> bool:
        """Whether the agent's report is the last word. It may invite a reply, which alone pays for no Run."""
        issue = self._frontier.issue_status(ref)
        return bool(has_report(task) and issue and issue.open and not self._is_at_work(ref, task))

    def _note_left_out(self, comment: Comment) -> None:
        ref = self._landings.known_issue_of(comment.on) if comment.on_pull else comment.on
        if ref and (task := self._tasks.get(ref)) and task.phase is Phase.ASKING:
            once_a_question = f"left-out-{task.request.since}"
            self._frontier.announce(comment.on, once_a_question, wording.left_out(comment.author))


def _is_blocked(task: Task | None) -> bool:
    return bool(task and task.phase is Phase.STOPPED and task.delivered)


def _checked(text: str) -> str:
    if len(text) > LONGEST_SAYING:
        limit = f"the text has {len(text):,} characters and the limit is {LONGEST_SAYING:,}"
        raise Refusal("bad_request", f"{limit}; shorten it, or comment on the Issue")
    if not (words := legible(text.encode(errors="replace").decode()).replace("\r\n", "\n").strip()):
        raise Refusal("bad_request", "there is nothing to say; give a text")
    return words
