"""Another agent judges the commit against the Issue, and its findings go back to the author."""

from collections.abc import Awaitable, Callable, Sequence

from dispatch.runner import review_prompts
from dispatch.runner.environment.run_environment import RunEnvironment
from dispatch.runner.git.commits import same_files
from dispatch.runner.machine import Report
from dispatch.runner.sandbox.running import Sandbox
from dispatch.runner.spec import AgentSpec, Opinion, Outcome, RunEvent, RunMessage, RunSpec
from dispatch.runner.transcript import Transcript
from dispatch.runner.verdict import SendBack, Verdict
from dispatch.runner.workspace import Workspace

MOST_ROUNDS = 2
DIFF_BYTES = 60_000

Execute = Callable[[RunSpec, Workspace, Report], Awaitable[Outcome]]


class SecondOpinion:
    """The reviewer runs as a Turn does: read-only, with a checkout, a home and a sandbox of its own."""

    def __init__(
        self,
        spec: RunSpec,
        workspace: Workspace,
        environment: RunEnvironment,
        transcript: Transcript,
        messages: Callable[[], Sequence[RunMessage]],
        execute: Execute,
    ) -> None:
        self._spec = spec
        self._workspace = workspace
        self._work = environment.work
        self._mirror = environment.mirror
        self._transcript = transcript
        self._messages = messages
        self._execute = execute
        self._thread: str | None = None
        self._judged: tuple[str, int] | None = None
        """The files, and how many messages, the latest opinion was formed on."""
        self._sent_back = 0
        self.opinion: Opinion | None = None

    async def judge(self, _: Sandbox) -> Verdict:
        if not (reviewer := self._spec.reviewer):
            return None
        saved = await self._work.saved()
        if not (saved.head and saved.differs):
            return None
        if (reviewed := self._spec.reviewed) and await same_files(self._mirror, saved.head, reviewed):
            self.opinion = self._judged = None  # it may have judged a change that has since been undone
            return None
        state = await self._mirror.git("rev-parse", f"{saved.head}^{{tree}}"), len(self._messages())
        if state == self._judged:  # the author stands by its work, and the reviewer would by its findings
            if (
                self.opinion
                and self.opinion.verdict == "objects"
                and (finished := self._work.history.record.finished)
            ):
                self.opinion = review_prompts.with_the_authors_answer(self.opinion, finished.said[-1])
            return None
        self.opinion = await self._ask(reviewer, saved.fork, saved.head)
        self._judged = state
        if self.opinion.verdict != "objects" or self._sent_back >= MOST_ROUNDS or self._budget_left <= 0:
            return None
        self._sent_back += 1
        return SendBack(review_prompts.for_the_author(self.opinion.text))

    @property
    def _budget_left(self) -> float:
        return self._spec.budget_usd - self._workspace.record.cost_usd

    async def _ask(self, reviewer: AgentSpec, fork: str, head: str) -> Opinion:
        name = reviewer.credential
        if self._budget_left <= 0:
            return Opinion(
                credential=name, verdict="none", text="The budget was spent before it could begin."
            )
        self._transcript.step(f"Asking {name} for a second opinion")
        spec = await self._spec_for(reviewer, fork, head)
        outcome = await self._review(spec)
        opinion = _opinion_of(outcome, name)
        if outcome.kind == "done" and opinion.verdict == "none" and self._budget_left > 0:
            self._transcript.step("The reviewer's reply has no verdict, so it is asked for one")
            again = {
                "thread": self._thread,
                "followup": review_prompts.NO_VERDICT,
                "budget_usd": self._budget_left,
            }
            outcome = await self._review(spec.model_copy(update=again))
            opinion = _opinion_of(outcome, name) if outcome.kind == "done" else opinion
        self._transcript.step(f"The reviewer {opinion.gist}")
        return opinion

    async def _spec_for(self, reviewer: AgentSpec, fork: str, head: str) -> RunSpec:
        spec = self._spec
        files = await self._mirror.git("diff", "--name-status", "--find-renames", fork, head, "--")
        patch = await self._mirror.diff(fork, head, DIFF_BYTES + 1)
        change = review_prompts.change(files, patch, fork, is_whole=len(patch.encode()) <= DIFF_BYTES)
        return spec.model_copy(
            update={
                "kind": "turn",
                "agent": reviewer,
                "reviewer": None,
                "base": head,
                # Its instructions are the base's, and not those that the author may have written.
                "setup_commit": spec.setup_commit or spec.base,
                "start": None,
                "pushed": None,
                "merge": (),
                "prompt": review_prompts.first(spec.prompt, spec.followup, change),
                "thread": self._thread,
                "followup": review_prompts.again(change) if self._thread else "",
                "messages": tuple(self._messages()),
                "budget_usd": self._budget_left,
            }
        )

    async def _review(self, spec: RunSpec) -> Outcome:
        spent = self._workspace.record.cost_usd

        def charge(cost_usd: float) -> None:
            self._workspace.note(cost_usd=spent + cost_usd)
            self._transcript.add(RunEvent(kind="cost", cost_usd=spent + cost_usd))

        def report(event: RunEvent) -> None:
            # The Run's Thread, and what has been heard, are the author's.
            if event.kind == "cost":
                charge(event.cost_usd)
            elif event.kind not in ("thread", "heard", "delta"):
                self._transcript.add(event)

        async with (own := Workspace(self._workspace.folder, "reviewer")).held():
            outcome = await self._execute(spec, own, report)
        charge(outcome.cost_usd)
        self._thread = outcome.thread
        return outcome


def _opinion_of(outcome: Outcome, credential: str) -> Opinion:
    if outcome.kind == "done":
        return review_prompts.opinion_in(outcome.text, credential)
    return Opinion(
        credential=credential, verdict="none", text=outcome.failure.message if outcome.failure else ""
    )
