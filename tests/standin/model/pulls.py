"""Pull requests: opening, changing, and following their branch."""

from dataclasses import dataclass

from tests.standin.model import mentions
from tests.standin.model.issues import Issue
from tests.standin.model.links import without
from tests.standin.model.merging import Merging
from tests.standin.model.reviews import Reviews
from tests.standin.refusal import invalid


@dataclass
class AsListed:
    """A pull request as lists show it, with nothing about merging."""

    pull: object


@dataclass
class AsSeenBy(AsListed):
    """A whole pull request, with the merge state that this account is told."""

    login: str | None


class PullRequest(Issue, Reviews, Merging):
    prefix = "PR"
    is_pull = True

    def __init__(self, repo, title, body, author, head_repo, head, base, draft):
        super().__init__(repo, title, body, author, repo.github.now())
        self.head_repo, self.head, self.base, self.draft = head_repo, head, base, draft
        self.merged, self.merge_sha, self.merged_by = False, None, None
        self.requested_teams = []
        self.requested_reviewers, self.reviews, self.threads, self.closes = [], [], [], []
        self.merge_requests, self.asked = {}, None
        self.enqueued_at = self.enqueued_by = self.stack = None

    @property
    def rules(self):
        return self.repo.protection(self.stack.base if self.stack else self.base)

    @property
    def has_queue(self):
        return any(rules.merge_queue for rules in self.rules)

    @property
    def queued(self):
        return self in self.repo.merge_queue

    @property
    def checks(self):
        return self.repo.checks(self.head_sha)

    def as_listed(self):
        return AsListed(self)

    def tell(self, action, by, **details):
        self.repo.emit("pull_request", action, by, number=self.number, pull_request=self, **details)

    def refer(self, text, by):
        super().refer(text, by)
        closes = mentions.closed_by(self.repo, self.body) if self.base == self.repo.default_branch else []
        for issue in set(self.closes) - set(closes):
            issue.pull_requests = without(issue.pull_requests, self)
        for issue in set(closes) - set(self.closes):
            issue.pull_requests = [*issue.pull_requests, self]
        self.closes = closes

    def take_head(self, sha):
        # The base's commit is noted only now, so it goes stale as the base moves on.
        self.head_sha, self.base_sha = sha, self.repo.tip(self.base)
        self.repo.bare.set_ref(f"refs/pull/{self.number}/head", sha)

    def fork_point(self, sha):
        return self.repo.bare.merge_base(self.base_sha, sha) or self.base_sha

    def commits(self):
        git = self.repo.bare
        return [git.commit(sha) for sha in git.log(self.head_sha, self.base_sha)]

    def changes(self):
        return self.repo.bare.changes(self.fork_point(self.head_sha), self.head_sha)

    async def check(self, name, conclusion="success", log="", summary="", **more):
        return await self.repo.check(self.head_sha, name, conclusion, log, summary, **more)

    async def refuse_job(self, name, **more):
        return await self.repo.refuse_job(self.head_sha, name, **more)

    def trigger_workflows(self):
        """Workflows run on the merge of a pull request, so one that conflicts gets none."""
        if self.repo.workflows and self._merged_tree() is not None:
            self.repo.trigger_workflows("pull_request", self.base, self.head_sha)

    def conclude(self, reason, by, duplicate_of=None, closer=None):
        self.dequeue("MERGE" if self.merged else "MANUAL", by)
        super().conclude(None, by)

    async def reopen(self, by="writer"):
        tip = self.repo.tip(self.head)
        if self.state == "closed" and (
            self.merged
            or not tip
            or not self.repo.tip(self.base)
            or self.repo.open_pull_for(self.head, self.base)
        ):
            raise invalid(
                "PullRequest", "state", "state cannot be changed. It is merged, or a branch is gone."
            )
        await super().reopen(by)
        self.take_head(tip)
        self.trigger_workflows()

    async def set_draft(self, draft, by="writer"):
        self.require(by, "read" if by == self.author else "write")
        if draft != self.draft:
            self.draft = draft
            self.touch()
            self.tell("converted_to_draft" if draft else "ready_for_review", by)

    async def retarget(self, base, by="writer"):
        self.require(by, "read" if by == self.author else "write")
        if not self.repo.tip(base):
            raise invalid("PullRequest", "base", f"Proposed base branch '{base}' was not found", "invalid")
        if base != self.base:
            if self.stack:
                raise invalid("PullRequest", "base", "Cannot change the base of a stacked pull request")
            self.move_to(base, by)

    def move_to(self, base, by):
        """Change the base. That is only an edit, so it triggers no workflow."""
        changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
        self.base = base
        self.take_head(self.head_sha)
        self.refer(self.body, by)
        self.touch()
        self.tell("edited", by, changes=changes)


class Pulls:
    """A repository's side of its pull requests."""

    def __init__(self):
        self.pulls, self.merge_queue = [], []
        self.merge_methods = {"merge", "squash", "rebase"}
        self.auto_close, self.delete_branch_on_merge = True, False

    def open_pulls(self):
        return [pull for pull in self.pulls if pull.state == "open"]

    def open_pull_for(self, head, base):
        wanted = self, head, base
        return next((p for p in self.open_pulls() if (p.head_repo, p.head, p.base) == wanted), None)

    async def open_pull(
        self, head, title="A change", body="", base=None, draft=False, by="writer", fork=None
    ):
        """With `fork`, a commit of this repository is offered as the branch `head` of the author's fork."""
        self.require(by, "read")
        Issue.check_text(title, body)
        base, sha = base or self.default_branch, fork or self.tip(head)
        for field, tip in (("head", sha), ("base", self.tip(base))):
            if not tip:
                raise invalid("PullRequest", field, f"{field} is invalid", "invalid")
        if not fork and self.open_pull_for(head, base):
            raise invalid(
                "PullRequest", "head", f"A pull request already exists for {self.owner.login}:{head}."
            )
        if self.bare.merge_base(self.tip(base), sha) is None:
            raise invalid("PullRequest", "base", f"The {head} branch has no history in common with {base}")
        if self.bare.is_ancestor(sha, self.tip(base)):
            raise invalid("PullRequest", "base", f"No commits between {base} and {head}")
        pull = self.enter(
            PullRequest(self, title, body, by, self._fork(by) if fork else self, head, base, draft)
        )
        self.pulls.append(pull)
        pull.take_head(sha)
        pull.refer(body, by)
        pull.tell("opened", by)
        pull.trigger_workflows()
        return pull

    def _fork(self, login):
        name = f"{login}/{self.name}"
        return self.github.repo_or_none(name) or self.github.add_repo(name, installed=False)

    def follow_push(self, branch, sha, forced, by, merging):
        for pull in self.open_pulls():
            is_head = (pull.head_repo, pull.head) == (self, branch)
            if pull is merging or not (is_head or pull.base == branch):
                continue
            if sha is None:
                pull.conclude(None, by)
            elif is_head:
                before = pull.head_sha
                pull.take_head(sha)
                pull.touch()
                pull.dequeue("MANUAL", by)
                if forced:
                    pull.record("head_ref_force_pushed", by, commit_id=sha)
                pull.tell("synchronize", by, before=before, after=sha)
                pull.trigger_workflows()
            elif not merging and self.bare.is_ancestor(pull.head_sha, sha):
                pull.land(sha, by)

    def close_for(self, issues, by, closer):
        unable = by == self.github.app.login and self.installation.permissions.get("issues") != "write"
        for issue in issues:
            if issue.state == "open" and not (unable or issue.gone) and issue.repo.can(by, "triage"):
                issue.conclude("completed", by, closer=closer)

    async def run_merge_queue(self, passes=True):
        for pull in list(self.merge_queue):
            pull.leave_queue(passes)
