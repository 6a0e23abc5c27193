"""Makes the labels on GitHub match the Issue statuses, and creates the labels that a Project lacks."""

from frontier.background import Background
from frontier.cache import IssueCache
from frontier.github.budget import Urgency
from frontier.ingest import IssueIngest
from frontier.projects import Projects
from frontier.publish.comments import CommentPublisher
from frontier.publish.queue import PublishQueue, clear_to_write
from frontier.rules.conclusion import Difference, difference, difference_on_release, is_bystander
from frontier.rules.issue import VANISHED, Details
from frontier.rules.issue_status import State
from frontier.rules.labels import AGENTS, NONE, Label
from frontier.rules.refs import Ref

NOTHING = Difference(NONE, NONE)
CLAIMED = Label.IN_PROGRESS | Label.IN_REVIEW
LOOKS = {
    Label.READY: ("0e8a16", "Approved for an agent, with nothing left to wait for"),
    Label.BLOCKED: ("c5def5", "Approved, and waiting for other Issues"),
    Label.IN_PROGRESS: ("1d76db", "An agent has claimed it"),
    Label.IN_REVIEW: ("5319e7", "The agent's pull request is on its way to being merged"),
    Label.NEEDS_INFO: ("fbca04", "Waiting for an answer"),
    Label.READY_FOR_HUMAN: ("d93f0b", "Hostler has stopped, and a person is needed"),
    Label.NEXT: ("f9d0c4", "Ahead of the other Issues here"),
    Label.LOW: ("ededed", "After everything else"),
    Label.HIGH: ("e99695", "Before normal work"),
    Label.CRITICAL: ("b60205", "Before everything else"),
    Label.HOLD: ("444444", "Never started and never merged while this is here"),
    Label.DECISION: ("d4c5f9", "A question for a person to settle, not work for an agent"),
}


class LabelPublisher:
    def __init__(
        self,
        projects: Projects,
        cache: IssueCache,
        ingest: IssueIngest,
        publisher: CommentPublisher,
        background: Background,
    ) -> None:
        self.lane = PublishQueue(background, "labels", self._publish)
        self._creating = PublishQueue(background, "new labels", self._create)
        self._projects = projects
        self._cache = cache
        self._ingest = ingest
        self._publisher = publisher
        self._clock = background.clock
        self._missing: dict[str, tuple[str, list[Label]]] = {}

    def consider(self, ref: Ref, urgent: bool) -> None:
        if self.is_due(ref):
            self.lane.add(ref, urgent)

    def is_due(self, ref: Ref) -> bool:
        details = self._cache.details(ref)
        return bool(details and (_has_loose_ends(details) or self._difference(ref) != NOTHING))

    def retry(self, project: str) -> None:
        self.lane.retry(project)
        self._creating.retry(project)

    def provide(self, project: str) -> None:
        """So that people find them in the label menu. GitHub refuses them where Issues are turned off."""
        watch = self._projects.watched(project)
        if not (watch and watch.has_issues):
            return
        if watch.labelled_as != self._projects.vocabulary.spelling and project not in self._missing:
            self._missing[project] = "", []
            self._creating.add(Ref(project, 0), urgent=False)

    def _difference(self, ref: Ref) -> Difference:
        issue, watch = self._cache.issues.get(ref), self._projects.watches.get(ref.project)
        if not (issue and issue.details and watch) or issue.fate in VANISHED:
            return NOTHING
        ledger = issue.details.ledger
        if watch.released:
            return (
                difference_on_release(issue.details, issue.open) if ledger.handled or ledger.lent else NOTHING
            )
        issue_status = None if is_bystander(issue.details) else self._cache.conclusion(ref)
        return (
            difference(issue.details, issue_status, self._cache.graph.known.is_dormant(issue))
            if issue_status
            else NOTHING
        )

    async def _publish(self, ref: Ref, urgency: Urgency) -> None:
        """One write at a time, each decided afresh. Adding comes first, so that a state always shows."""
        while (change := self._difference(ref)) != NOTHING:
            if urgency is Urgency.WRITE and (change.add | change.remove) & CLAIMED:
                urgency = Urgency.LANDING
            repository = self._projects.repository(ref.project, urgency)
            clear_to_write(self._projects, ref.project, urgency, self._clock.now())
            names = self._projects.vocabulary.names
            self._explain_removal(ref, change.remove, urgency)
            if change.add:
                await repository.add_labels(ref.number, [names[label] for label in change.add])
                self._ingest.wrote(ref, change.add, NONE)
            else:
                label = next(iter(change.remove))
                await repository.remove_label(ref.number, names[label])
                self._ingest.wrote(ref, NONE, label)
            self._cache.commit([ref], urgent=False)
        if (details := self._cache.details(ref)) and _has_loose_ends(details):
            ledger = details.ledger
            ledger.asked = NONE
            ledger.claim = None if ledger.claim is State.READY_FOR_HUMAN else ledger.claim
            self._cache.commit([ref], urgent=False)

    def _explain_removal(self, ref: Ref, remove: Label, urgency: Urgency) -> None:
        issue = self._cache.issues[ref]
        ledger = issue.details.ledger if issue.details and issue.open and remove & AGENTS else None
        if ledger and not ledger.approval and (ledger.refusal or not ledger.approved_at):
            self._publisher.want(ref, urgent=urgency < Urgency.SWEEP)

    async def _create(self, ref: Ref, urgency: Urgency) -> None:
        project, vocabulary = ref.project, self._projects.vocabulary
        repository = self._projects.repository(project, urgency)
        spelling, missing = self._missing[project]
        if spelling != vocabulary.spelling and self._projects.watched(project):
            clear_to_write(self._projects, project, urgency, self._clock.now())
            missing = list(~vocabulary.read(await repository.label_names()))
            self._missing[project] = vocabulary.spelling, missing
        while missing and self._projects.watched(project):
            clear_to_write(self._projects, project, urgency, self._clock.now())
            await repository.create_label(vocabulary.names[missing[0]], *LOOKS[missing[0]])
            del missing[0]
        del self._missing[project]
        if watch := self._projects.watched(project):
            watch.labelled_as = vocabulary.spelling
            self._projects.save(watch)


def _has_loose_ends(details: Details) -> bool:
    """Decisions that are published once, after which people may change the label again."""
    return bool(details.ledger.asked) or details.ledger.claim is State.READY_FOR_HUMAN
