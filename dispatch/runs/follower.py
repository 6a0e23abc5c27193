"""Makes each Task follow what people do to its Issue on GitHub."""

from collections.abc import Collection
from contextlib import suppress

from dispatch.core import Core
from dispatch.landing.model import is_person
from dispatch.runs import notes
from dispatch.runs.lifecycle import PLAN_FINISHED, Lifecycle, claim_of
from dispatch.runs.live import Halt, Runs
from dispatch.runs.tasks import Tasks
from dispatch.store.records import Phase, Task
from frontier.background import Coalescer
from frontier.github.errors import GitHubError, Gone, Moved, NotFound
from frontier.reports import Comment
from frontier.rules.conclusion import UNAPPROVED
from frontier.rules.issue_status import Approval, IssueStatus, State, Why
from frontier.rules.markdown import visible
from frontier.rules.readiness import FINISHED
from frontier.rules.refs import Ref

CLAIMS = {State.IN_PROGRESS: Phase.WAITING, State.IN_REVIEW: Phase.LANDING, State.NEEDS_INFO: Phase.ASKING}
STILL_PAUSED = Why("paused", "it was paused before Hostler's store was replaced")


def _why_unapproved(issue_status: IssueStatus) -> str:
    """Whoever approves it again must know if the text is no longer the one that they read."""
    if not issue_status.open:
        return "the Issue was closed"
    cause = f" ({issue_status.held.text})" if issue_status.held and issue_status.held != UNAPPROVED else ""
    return f"its approval was withdrawn{cause}"


class IssueSync:
    def __init__(self, core: Core, tasks: Tasks, runs: Runs, lifecycle: Lifecycle) -> None:
        self._core = core
        self._tasks = tasks
        self._runs = runs
        self._lifecycle = lifecycle
        self._changed: dict[Ref, IssueStatus | None] = {}
        self._closing = Coalescer(core.background, "close", self._close)

    def note(self, refs: Collection[Ref]) -> None:
        """Only notes it: the Frontier also calls this in the middle of a Task's own move."""
        for ref in refs:
            # A closed Issue's IssueStatus is dropped right after it is announced, so keep it.
            self._changed[ref] = self._core.frontier.issue_status(ref) or self._changed.get(ref)

    def catch_up(self) -> None:
        while self._changed:
            changed, self._changed = self._changed, {}
            for ref, noted in changed.items():
                if issue_status := self._core.frontier.issue_status(ref) or noted:
                    self._follow(issue_status)
                self._tasks.requeue(ref)
        for ref in self._tasks.closing:
            self._closing.poke(ref)

    async def audit(self) -> None:
        """Find the Tasks whose Issues or Projects went away unannounced, as they can in a crash."""
        frontier = self._core.frontier
        for task in list(self._tasks.open.values()):
            project = frontier.projects().get(task.project)
            if project is None and frontier.discovered:
                self._withdraw(task, f"{task.project} is no longer watched")
            elif (
                project and not project.fault and frontier.issue_status(task.ref) is None and task.approved_at
            ):
                try:
                    self._follow(await frontier.read(task.ref))
                except (NotFound, Gone, Moved):
                    self._withdraw(task, "the Issue is gone")
                except GitHubError:
                    continue
            elif issue_status := frontier.issue_status(task.ref):
                self._hand_over_plan(task, issue_status)

    async def replied(self, comment: Comment) -> None:
        """A writer's comment answers the agent's question."""
        if not (comment.by_writer and is_person(comment.author) and visible(comment.body).strip()):
            return
        ref = await self._lifecycle.landings.issue_of(comment.on) if comment.on_pull else comment.on
        self.catch_up()
        task = self._tasks.get(ref) if ref else None
        # GitHub's times are whole seconds.
        if task and task.phase == Phase.ASKING and comment.created >= int(task.since or 0):
            reply = f"\n\n{comment.author} wrote:\n{visible(comment.body)}" if comment.on_pull else ""
            task.followup = f"Your question has been answered. Go on with the task.{reply}"
            self._lifecycle.resume(task, Why("answered", f"{comment.author} answered"))

    def _follow(self, issue_status: IssueStatus) -> None:
        if issue_status.ref in self._tasks.doubted:
            self._compare(issue_status)
        task, approval = (
            self._tasks.get(issue_status.ref),
            issue_status.approval if issue_status.open else None,
        )
        if task is None:
            if approval and issue_status.state in CLAIMS:
                self._adopt(issue_status.ref, CLAIMS[issue_status.state])
            return
        if approval is None:
            if task.approved_at is not None or not issue_status.open:
                self._withdraw(task, _why_unapproved(issue_status))
        elif approval.at != task.approved_at:
            self._approved(task, approval)
        if task.normal and issue_status.level is not None:
            task.normal = False  # the latest change wins
            self._tasks.save(task)
        self._hand_over_plan(task, issue_status)
        if task.claimed and task.phase == Phase.WAITING:
            self._lifecycle.describe(task)  # its veto may have changed
        self._lifecycle.landings.issue_changed(issue_status.ref)

    def _hand_over_plan(self, task: Task, issue_status: IssueStatus) -> None:
        """It became a plan after its claim, so no agent may take it up again."""
        at_rest = task.claimed and task.phase in (Phase.WAITING, Phase.PAUSED, Phase.ASKING)
        if at_rest and issue_status.held == FINISHED:
            self._lifecycle.stop(task, PLAN_FINISHED)

    def _compare(self, issue_status: IssueStatus) -> None:
        """A Task from a backup gives way if its Issue has moved on."""
        task, claim = (
            self._tasks.get(issue_status.ref),
            issue_status.state if issue_status.state in CLAIMS else None,
        )
        was = claim_of(task) if task else None
        # Asking a question or getting its answer leaves the work where the backup has it.
        only_talked = {was, claim} == {State.IN_PROGRESS, State.NEEDS_INFO}
        is_current = bool(
            task and issue_status.open and issue_status.approval and (was is claim or only_talked)
        )
        if task and is_current:
            self._bring_up_to_date(task, claim)
        elif task:
            self._lifecycle.set_aside(task)
        self._tasks.end_doubt(issue_status.ref, is_current=is_current)

    def _bring_up_to_date(self, task: Task, claim: State | None) -> None:
        if claim and claim is not claim_of(task):
            task.resuming = True
            self._lifecycle.move(task, CLAIMS[claim])
        # Whichever of the backup and the status comment says that it is paused is believed.
        if (task.phase == Phase.PAUSED) != self._shows(task.ref, notes.PAUSED):
            self._lifecycle.move(task, Phase.PAUSED, STILL_PAUSED)

    def _adopt(self, ref: Ref, phase: Phase) -> None:
        """The label is a claim that the store does not know, so the store is new."""
        task = self._tasks.ensure(ref)
        task.phase, task.claimed, task.delivered = phase, True, phase == Phase.LANDING
        owes_a_fix = task.delivered and self._shows(ref, notes.OWES_A_FIX)
        if phase != Phase.ASKING and self._shows(ref, notes.PAUSED) and not owes_a_fix:
            self._lifecycle.move(task, Phase.PAUSED, STILL_PAUSED)
            return
        with self._core.db.transaction():
            self._tasks.save(task)
            if task.delivered:
                self._lifecycle.landings.adopt(ref, task.approver, owes_a_fix=owes_a_fix)

    def _shows(self, ref: Ref, mark: str) -> bool:
        return mark in self._core.frontier.status(ref)

    def _approved(self, task: Task, approval: Approval) -> None:
        live = self._runs.live.get(str(task.ref))
        if live and live.run.halt == Halt.ABORT:
            return  # its ending sees the new Approval, and leaves the Issue on the Frontier
        if task.concluded:
            task.approved_at = None
            with self._core.db.transaction():
                self._core.frontier.set_state(task.ref, None)
                self._tasks.save(task)
            return
        task.approved_at, task.approver, task.attempts, task.not_before = approval.at, approval.by, 0, 0
        if task.phase in (Phase.ASKING, Phase.PAUSED):
            self._lifecycle.resume(task, Why("approved", "approved again"))
        elif task.claimed:
            self._lifecycle.move(task, Phase(task.phase), Why(task.note_code, task.note))
        else:
            self._tasks.save(task)

    def _withdraw(self, task: Task, reason: str) -> None:
        issue_status = self._core.frontier.issue_status(task.ref)
        is_open = bool(issue_status and issue_status.open)
        if task.concluded:
            task.approved_at = None
            self._tasks.save(task)
        elif task.phase == Phase.CLOSING:
            self._lifecycle.conclude(task, Phase.DONE, Why(task.note_code, task.note))
        elif task.phase == Phase.LANDING and not is_open and task.project in self._core.frontier.projects():
            self._lifecycle.landings.issue_changed(task.ref)  # it may be the merge that closed the Issue
        elif task.claimed and task.phase != Phase.ASKING:
            self._lifecycle.abort(task, reason)
        elif task.workspace:
            self._lifecycle.stop(task, Why("withdrawn", reason))
        else:
            self._tasks.drop(task.ref)

    async def _close(self, ref: Ref) -> None:
        with suppress(GitHubError):  # tried again at the next pass
            await self._core.frontier.close_issue(ref)
            if (task := self._tasks.get(ref)) and task.phase == Phase.CLOSING:
                self._lifecycle.conclude(task, Phase.DONE, Why(task.note_code, task.note))
