"""A Task's moves from phase to phase, each with its label, its status comment and its announcement."""

from collections.abc import Sequence

from dispatch.core import Core
from dispatch.landing.landings import Landings
from dispatch.landing.model import LandingPhase, LandingView
from dispatch.runs import notes
from dispatch.runs.checkouts import Checkouts, rescue_ref
from dispatch.runs.live import Halt, Runs
from dispatch.runs.tasks import Tasks
from dispatch.scheduler.notify import notify
from dispatch.store.records import Phase, Task
from frontier.rules.issue_status import State, Why
from frontier.rules.refs import Ref

NO_NOTE = Why("", "")
PLAN_FINISHED = Why("plan_finished", "all the children of this plan are done; check it and close it")
RELEASED = Why("withdrawn", "its Project was released")
KEEP_STOPPED_CHECKOUT = 86400
BY_A_PERSON = frozenset({"aborted", "withdrawn", "issue_closed", "now_not_started"})


def claim_of(task: Task) -> State | None:
    """The label that an unconcluded Task shows."""
    if task.phase == Phase.ASKING:
        return State.NEEDS_INFO
    if task.delivered:
        return State.IN_REVIEW
    return State.IN_PROGRESS if task.claimed else None


def _merged_in(landing: LandingView | None) -> Why:
    return Why("merged", f"merged in #{landing.pull}" if landing else "merged")


class Lifecycle:
    """Also the Owner that Landings report to."""

    def __init__(self, core: Core, tasks: Tasks, runs: Runs, checkouts: Checkouts) -> None:
        self._core = core
        self._tasks = tasks
        self._runs = runs
        self._checkouts = checkouts
        self.landings = Landings(
            core.frontier, core.db, core.mirrors, core.background, lambda: core.settings, core.secrets, self
        )

    def move(self, task: Task, phase: Phase, why: Why = NO_NOTE) -> None:
        task.phase, (task.note_code, task.note) = phase, why
        with self._core.db.transaction():
            self._core.frontier.set_state(task.ref, claim_of(task))
            self._record(task)

    def resume(self, task: Task, why: Why) -> None:
        task.claimed = task.resuming = True
        task.since, task.not_before = self._core.now(), 0
        self.move(task, Phase.WAITING, why)

    def abort(self, task: Task, message: str) -> None:
        if live := self._runs.live.get(str(task.ref)):
            self._runs.halt(live, Halt.ABORT, message)
        else:
            self.stop(task, Why("aborted", message))

    def let_go(self, task: Task) -> None:
        """Its Project is being released."""
        if task.workspace and not task.concluded:
            self.stop(task, RELEASED)
        else:
            self._tasks.drop(task.ref)

    def plan_finished(self, ref: Ref) -> None:
        """The Frontier has set its label and said so. The record puts it among what needs a person."""
        task = self._tasks.ensure(ref)
        task.phase, task.approved_at, (task.note_code, task.note) = Phase.STOPPED, None, PLAN_FINISHED
        self._tasks.save(task)
        self._call_a_person(task)

    def set_aside(self, task: Task) -> None:
        """Its checkout is of no more use, and what it held has most likely been pushed."""
        if task.workspace:
            self._checkouts.release(task.workspace, None, KEEP_STOPPED_CHECKOUT)

    def stop(self, task: Task, why: Why, detail: str = "", refused_hosts: Sequence[str] = ()) -> None:
        """Hand the Issue to a person, with the reason and the work."""
        core, ref = self._core, task.ref
        issue_status, landing = core.frontier.issue_status(ref), self.landings.view(ref)
        if task.delivered and landing and landing.state is LandingPhase.MERGED:  # during a repair
            self.conclude(
                task, Phase.DONE, _merged_in(landing), task.head if task.head != landing.head else None
            )
            return
        unpushed = task.head if not (landing and landing.pull and landing.head == task.head) else None
        with core.db.transaction():
            if issue_status and issue_status.open and ref.project in core.frontier.projects():
                self.landings.end(ref)
            # The checkout is the only copy of work that could not be taken from it.
            keep_for = None if why.code == "secret_in_diff" else KEEP_STOPPED_CHECKOUT
            self.conclude(task, Phase.STOPPED, why, unpushed, keep_for)
            if unpushed or (issue_status and issue_status.open and why.code != "withdrawn"):
                # GitHub refuses changed workflows on a rescue ref as it does on a branch.
                pushable = unpushed and why.code != "workflows_refused"
                rescue = rescue_ref(task.workspace) if pushable and task.workspace else None
                hosts = notes.hosts(core.settings.project(ref.project).hosts, refused_hosts)
                ready = None if why == RELEASED else core.settings.labels.ready
                self.announce(task, notes.stop(task, ready, rescue, detail, hosts))
        if why.code not in BY_A_PERSON:
            self._call_a_person(task)

    def conclude(
        self, task: Task, phase: Phase, why: Why, unpushed: str | None = None, keep_for: float | None = 0
    ) -> None:
        frontier, issue_status = self._core.frontier, self._core.frontier.issue_status(task.ref)
        approved_anew = (
            issue_status
            and issue_status.approval
            and task.approved_at not in (None, issue_status.approval.at)
        )
        task.phase, (task.note_code, task.note) = phase, why
        with self._core.db.transaction():
            if approved_anew:
                frontier.set_state(task.ref, None)
            elif issue_status and issue_status.open and phase == Phase.STOPPED and why.code != "withdrawn":
                frontier.set_state(task.ref, State.READY_FOR_HUMAN)
            if approved_anew or phase == Phase.STOPPED or not (issue_status and issue_status.open):
                task.approved_at = None
            if task.workspace:
                self._checkouts.release(task.workspace, unpushed, keep_for)
            self._record(task)

    def announce(self, task: Task, text: str) -> None:
        key = f"{task.phase}-{task.updated:.3f}"
        self._core.frontier.announce(task.ref, key, self._core.secrets.scrub(text))

    def in_review(self, ref: Ref) -> None:
        if (task := self._tasks.get(ref)) and task.phase == Phase.LANDING:
            task.delivered = True
            self.move(task, Phase.LANDING)

    def repair(self, ref: Ref, text: str, merge: tuple[str, ...]) -> None:
        if (task := self._tasks.get(ref)) and not task.concluded:
            task.followup, task.merge, task.attempts, task.source = text, list(merge), 0, "repair"
            self.resume(task, Why("repair", "a repair is queued"))

    def start_over(self, ref: Ref) -> None:
        """A person rewrote the branch. The old checkout would bring back the commits that they dropped."""
        if (task := self._tasks.get(ref)) and task.workspace:
            self._checkouts.release(task.workspace, task.head, 0)
            task.workspace = task.head = task.thread = None
            self._tasks.save(task)

    def merged(self, ref: Ref) -> None:
        if live := self._runs.live.get(str(ref)):
            self._runs.halt(live, Halt.ABORT, "its pull request was merged during a repair")
        elif task := self._tasks.latest(ref):
            self.conclude(task, Phase.DONE, _merged_in(self.landings.view(ref)))

    def blocked(self, ref: Ref, why: Why) -> None:
        if live := self._runs.live.get(str(ref)):
            self._runs.halt(live, Halt.ABORT, why.text)
        elif (task := self._tasks.get(ref)) and not task.concluded:
            self.stop(task, why)

    def landing_changed(self, ref: Ref) -> None:
        if task := self._tasks.get(ref):
            self.describe(task)
        self._core.rearm()

    def merging_changed(self) -> None:
        self._core.changes.touch()

    def notify(self, text: str) -> None:
        notify(self._core, text)

    def _call_a_person(self, task: Task) -> None:
        self.notify(f"{task.ref} needs a person: {task.note}")

    def _record(self, task: Task) -> None:
        self._tasks.save(task)
        self.describe(task)

    def describe(self, task: Task) -> None:
        attempts = self._core.settings.project(task.project).max_attempts
        issue_status = self._core.frontier.issue_status(task.ref)
        veto = (
            issue_status.veto if issue_status and not issue_status.on_hold else None
        )  # the Frontier tells of a hold
        text = self._core.secrets.scrub(notes.status(task, attempts, self.landings.view(task.ref), veto))
        self._core.frontier.set_status(task.ref, text, create=task.workspace is not None or task.delivered)
