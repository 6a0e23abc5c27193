"""Pull requests: opening, following their branch, and merging."""

from dataclasses import dataclass

from tests.standin.model import mentions
from tests.standin.model.branches import HEADS
from tests.standin.model.checks import overall
from tests.standin.model.issues import Issue
from tests.standin.model.links import without
from tests.standin.model.reviews import Reviews
from tests.standin.refusal import Refused, invalid


@dataclass
class AsListed:
    """A pull request as lists show it, with nothing about merging."""

    pull: object


class PullRequest(Issue, Reviews):
    prefix = "PR"
    is_pull = True

    def __init__(self, repo, title, body, author, head_repo, head, base, draft):
        super().__init__(repo, title, body, author, repo.github.now())
        self.head_repo, self.head, self.base, self.draft = head_repo, head, base, draft
        self.merged, self.merge_sha, self.merged_by = False, None, None
        self.requested_reviewers, self.reviews, self.threads, self.closes = [], [], [], []
        self.merge_requests, self.asked = {}, None
        self.enqueued_at = self.enqueued_by = None

    @property
    def rules(self):
        return self.repo.protection(self.base)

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

    async def check(self, name, conclusion="success", log="", summary=""):
        return await self.repo.check(self.head_sha, name, conclusion, log, summary)

    def conclude(self, reason, by, duplicate_of=None, closer=None):
        self.dequeue("MERGE" if self.merged else "MANUAL", by)
        super().conclude(None, by)

    async def reopen(self, by="writer"):
        tip = self.repo.tip(self.head)
        if self.state == "closed" and (
            self.merged or not tip or self.repo.open_pull_for(self.head, self.base)
        ):
            raise invalid(
                "PullRequest", "state", "state cannot be changed. It is merged, or its branch is gone."
            )
        await super().reopen(by)
        self.take_head(tip)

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
            changes = {"base": {"ref": {"from": self.base}, "sha": {"from": self.base_sha}}}
            self.base = base
            self.take_head(self.head_sha)
            self.refer(self.body, by)
            self.touch()
            self.tell("edited", by, changes=changes)

    def ask_mergeable(self, request):
        """GitHub starts on this when asked, so the first request about a head and base learns nothing."""
        pair = self.head_sha, self.repo.tip(self.base)
        if self.asked is None or self.asked[0] != pair:
            self.asked = pair, request
        elif self.asked[1] is not request:
            self.asked = pair, None

    @property
    def mergeable(self):
        if self.state != "open" or self.asked != ((self.head_sha, self.repo.tip(self.base)), None):
            return None
        return self._merged_tree() is not None

    @property
    def merge_state(self):
        if self.mergeable is None:
            return "unknown"
        state, _ = self.obstacle()
        return state or (
            "clean" if overall(self.repo.reports(self.head_sha)) in (None, "success") else "unstable"
        )

    def _merged_tree(self):
        return self.repo.bare.merged_tree(self.repo.tip(self.base), self.head_sha)

    def obstacle(self):
        """The merge state that stands in the way, and GitHub's words for it."""
        if self._merged_tree() is None:
            return "dirty", "Pull Request has merge conflicts"
        if self.draft:
            return "draft", "Pull Request is still a draft"
        verdicts = {report.name: report.verdict for report in self.repo.reports(self.head_sha)}
        for rules in self.rules:
            if rules.up_to_date and not self.repo.bare.is_ancestor(self.repo.tip(self.base), self.head_sha):
                return "behind", "Head branch is out of date"
            for name in rules.checks:
                if (verdict := verdicts.get(name)) != "success":
                    word = {None: "expected", "pending": "in progress", "failure": "failing"}[verdict]
                    return "blocked", f'Required status check "{name}" is {word}.'
            if rules.signed and any(commit.sha not in self.repo.verified for commit in self.commits()):
                return "blocked", "Commits must have verified signatures."
        if self.review_decision not in (None, "APPROVED"):
            return "blocked", "At least 1 approving review is required by reviewers with write access."
        return None, None

    def _require_ready(self, by, sha):
        self.require(by, "write")
        if self.state != "open":
            raise Refused(405, "Pull Request is not mergeable")
        if sha not in (None, self.head_sha):
            raise Refused(409, "Head branch was modified. Review and try the merge again.")
        state, reason = self.obstacle()
        if state in ("dirty", "draft") or (state and not self.repo.can(by, "admin")):
            raise Refused(405, reason)

    async def merge(self, method=None, by="writer", sha=None, title=None, message=None):
        self._require_ready(by, sha)
        if self.has_queue and not self.repo.can(by, "admin"):
            raise Refused(405, "Changes must be made through the merge queue")
        method = method or min(self.repo.merge_methods)
        if method not in self.repo.merge_methods:
            kind = "Merge commits" if method == "merge" else f"{method.title()} merges"
            raise Refused(405, f"{kind} are not allowed on this repository.")
        return self.land(self._merge_commit(method, by, title, message), by)

    def _merge_commit(self, method, by, title=None, message=None):
        repo, tree, base = self.repo, self._merged_tree(), self.repo.tip(self.base)
        if method == "merge":
            title = (
                title or f"Merge pull request #{self.number} from {self.head_repo.owner.login}/{self.head}"
            )
            text = f"{title}\n\n{self.title if message is None else message}"
            return repo.signed_commit(tree, [base, self.head_sha], text, repo.signature(by))
        commits = [commit for commit in self.commits() if len(commit.parents) == 1]
        if method == "squash":
            message = "\n\n".join(f"* {commit.message}" for commit in commits) if message is None else message
            text = f"{title or f'{self.title} (#{self.number})'}\n\n{message}"
            return repo.signed_commit(tree, [base], text, repo.signature(self.author))
        trees = [repo.bare.merged_tree(base, commit.sha) for commit in commits]
        if None in trees or trees[-1:] != [tree]:
            raise Refused(405, "This branch can't be rebased")
        for commit, step in zip(commits, trees, strict=True):
            base = repo.bare.make_commit(step, [base], commit.message, commit.author, repo.signature(by))
        return base

    def land(self, sha, by):
        repo = self.repo
        self.merged, self.merge_sha, self.merged_by = True, sha, by
        repo.move(HEADS + self.base, sha, by, merging=self)
        self.record("merged", by, commit_id=sha)
        self.conclude(None, by)
        if repo.auto_close:
            repo.close_for(self.closes, by, self)
        if repo.delete_branch_on_merge and self.head_repo is repo:
            repo.move(HEADS + self.head, None, by)
        return sha

    async def enqueue(self, by="writer", sha=None):
        if not self.has_queue:
            raise Refused(422, f"No merge queue is configured for {self.base}")
        if self.queued:
            raise Refused(422, "Pull request is already in the queue")
        self._require_ready(by, sha)
        self.repo.merge_queue.append(self)
        self.enqueued_at, self.enqueued_by = self.repo.github.now(), by
        self.record("added_to_merge_queue", by)
        self.tell("enqueued", by)

    def dequeue(self, reason, by):
        if self.queued:
            self.repo.merge_queue.remove(self)
            self.record("removed_from_merge_queue", by, reason=reason)
            self.tell("dequeued", by, reason=reason)

    def leave_queue(self, passes):
        bot = self.repo.github.add_bot("github-merge-queue")
        if self._merged_tree() is None:
            self.dequeue("MERGE_CONFLICT", bot)
        elif passes:
            self.land(self._merge_commit(min(self.repo.merge_methods), bot), bot)
        else:
            self.dequeue("CI_FAILURE", bot)

    async def update_branch(self, by="writer", sha=None):
        self.require(by, "write")
        repo, base, tree = self.repo, self.repo.tip(self.base), self._merged_tree()
        if sha not in (None, self.head_sha):
            raise Refused(422, "expected head sha didn't match current head ref.")
        if repo.bare.is_ancestor(base, self.head_sha):
            raise Refused(422, "There are no new commits on the base branch.")
        if tree is None:
            raise Refused(422, "merge conflict between base and head")
        text = f"Merge branch '{self.base}' into {self.head}"
        repo.move(
            HEADS + self.head, repo.signed_commit(tree, [self.head_sha, base], text, repo.signature(by)), by
        )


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
