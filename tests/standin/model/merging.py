"""Whether a pull request can be merged, and merging it, directly or through the queue."""

from tests.standin.model.branches import HEADS, WORKFLOW_REFUSED, WORKFLOWS
from tests.standin.model.checks import overall
from tests.standin.refusal import Refused


class Merging:
    def ask_mergeable(self, request):
        """GitHub starts on this when asked, so the first request about a head and base learns nothing."""
        pair, github = (self.head_sha, self.repo.tip(self.base)), self.repo.github
        if self.asked is None or self.asked[0] != pair:
            self.asked, self.asked_at = (pair, request), github.clock.now()
        elif self.asked[1] is not request and github.clock.now() >= self.asked_at + github.faults.mergeable_s:
            self.asked = pair, None

    @property
    def mergeable(self):
        if self.state != "open" or self.asked != ((self.head_sha, self.repo.tip(self.base)), None):
            return None
        return self._merged_tree() is not None

    def merge_state(self, login=None):
        """The state as this account is told it. A webhook's is nobody's."""
        if self.mergeable is None:
            return "unknown"
        state, _ = self.obstacle(login)
        return state or (
            "clean" if overall(self.repo.reports(self.head_sha)) in (None, "success") else "unstable"
        )

    def _merged_tree(self):
        return self.repo.bare.merged_tree(self.repo.tip(self.base), self.head_sha)

    def obstacle(self, login):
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
        if login and not self.repo.can(login, "admin") and any(r.shuts_out(login) for r in self.rules):
            return "blocked", "You're not authorized to push to this branch."
        if path := self._forbidden_workflow(login):
            return "blocked", WORKFLOW_REFUSED.format(path=path)
        return None, None

    def _forbidden_workflow(self, login):
        """A workflow file that this changes, when the App asks and lacks the permission for those."""
        installation = self.repo.installation
        if login != self.repo.github.app.login or not installation or "workflows" in installation.permissions:
            return None
        return next((path for path, *_ in self.changes() if path.startswith(f"{WORKFLOWS}/")), None)

    def _require_unstacked(self, what):
        if self.stack:
            raise Refused(403, f"{what} stacked pull request is not supported by this endpoint.")

    def require_ready(self, by, sha):
        self.require(by, "write")
        if self.state != "open":
            raise Refused(405, "Pull Request is not mergeable")
        if sha not in (None, self.head_sha):
            raise Refused(409, "Head branch was modified. Review and try the merge again.")
        state, reason = self.obstacle(by)
        if state in ("dirty", "draft") or (state and not self.repo.can(by, "admin")):
            raise Refused(403 if "`workflows` permission" in reason else 405, reason)

    async def merge(self, method=None, by="writer", sha=None, title=None, message=None):
        self._require_unstacked("Merging a")
        self.require_ready(by, sha)
        return self.merge_alone(method, by, title, message)

    def merge_alone(self, method, by, title=None, message=None):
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
            # Only this deletion moves the pull requests that are based on the branch. Any other closes them.
            for pull in repo.open_pulls():
                if pull.base == self.head:
                    pull.move_to(self.base, by)
            repo.move(HEADS + self.head, None, by)
        return sha

    async def enqueue(self, by="writer", sha=None):
        if not self.has_queue:
            raise Refused(422, f"No merge queue is configured for {self.base}")
        if self.queued:
            raise Refused(422, "Pull request is already in the queue")
        self.require_ready(by, sha)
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
        self._require_unstacked("Updating the branch of a")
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
