"""Reviews of a pull request, and their inline comments."""

from dataclasses import dataclass, field

from tests.standin.model.accounts import Node
from tests.standin.model.comments import Text
from tests.standin.refusal import Refused


@dataclass(eq=False)
class Review(Node):
    pull: object = field(repr=False)
    id: int
    author: str
    state: str
    body: str
    sha: str
    created_at: int
    comments: list = field(default_factory=list)
    prefix = "PRR"

    @property
    def repo(self):
        return self.pull.repo

    @property
    def url(self):
        return f"{self.pull.url}#pullrequestreview-{self.id}"

    def tell(self, action, by):
        self.pull.touch()
        self.repo.emit("pull_request_review", action, by, review=self, pull_request=self.pull.as_listed())

    async def dismiss(self, by="admin"):
        self.repo.require(by, "write")
        if self.state not in ("APPROVED", "CHANGES_REQUESTED"):
            raise Refused(422, f"Can not dismiss a {self.state.lower()} pull request review")
        self.state = "DISMISSED"
        self.tell("dismissed", by)


@dataclass(eq=False)
class ReviewThread(Node):
    pull: object = field(repr=False)
    id: int
    path: str
    line: int
    sha: str
    comments: list = field(default_factory=list)
    resolved: bool = False
    prefix = "PRRT"

    @property
    def repo(self):
        return self.pull.repo

    @property
    def outdated(self):
        git = self.repo.bare
        then, now = (git.entry(git.commit(sha).tree, self.path) for sha in (self.sha, self.pull.head_sha))
        return then != now

    @property
    def hunk(self):
        diff = self.repo.bare.diff(self.pull.fork_point(self.sha), self.sha, self.path)
        return diff[diff.find("@@") :].rstrip("\n")


@dataclass(eq=False)
class ReviewComment(Text):
    review: Review = field(repr=False)
    thread: ReviewThread = field(repr=False)
    id: int
    body: str
    updated_at: int
    history: list = field(default_factory=list)
    reaction_list: list = field(default_factory=list)
    prefix = "PRRC"

    @property
    def repo(self):
        return self.review.repo

    @property
    def author(self):
        return self.review.author

    @property
    def created_at(self):
        return self.review.created_at

    @property
    def url(self):
        return f"{self.review.pull.url}#discussion_r{self.id}"

    async def edit(self, body, by="writer"):
        """No event that the App subscribes to tells of this."""
        self.repo.require(by, "read" if by == self.author else "write")
        self.rewrite(body, by)


class Reviews:
    @property
    def review_comments(self):
        return [comment for review in self.reviews for comment in review.comments]

    def opinions(self, writers_only=True):
        """Each person's standing verdict. A later plain comment does not replace it."""
        latest = {review.author: review for review in self.reviews if review.state != "COMMENTED"}
        standing = (review for review in latest.values() if review.state != "DISMISSED")
        return [review for review in standing if not writers_only or self.repo.can(review.author, "write")]

    @property
    def review_decision(self):
        """None unless the branch requires reviews, whatever has been said."""
        required = max((rules.reviews for rules in self.rules), default=0)
        states = [review.state for review in self.opinions()]
        if not required:
            return None
        if "CHANGES_REQUESTED" in states:
            return "CHANGES_REQUESTED"
        return "APPROVED" if len(states) >= required else "REVIEW_REQUIRED"

    async def request_review(self, *logins, by="writer"):
        self.require(by, "triage")
        users = [self.repo.github.users.get(login.lower()) for login in logins]
        if any(user and user.login == self.author for user in users):
            raise Refused(422, "Review cannot be requested from pull request author.")
        if not all(user and user.login in self.repo.roles for user in users):
            raise Refused(422, "Reviews may only be requested from collaborators.")
        for user in users:
            if user.login not in self.requested_reviewers:
                self.requested_reviewers.append(user.login)
                self.touch()
                requester = self.repo.github.user(by)
                self.record("review_requested", by, requested_reviewer=user, review_requester=requester)
                self.tell("review_requested", by, requested_reviewer=user)

    async def request_team_review(self, *slugs, by="writer"):
        self.require(by, "triage")
        if not set(slugs) <= self.repo.teams.keys():
            raise Refused(422, "Reviews may only be requested from collaborators.")
        for slug in slugs:
            if slug not in self.requested_teams:
                self.requested_teams.append(slug)
                self.touch()
                team, requester = self.repo.team(slug), self.repo.github.user(by)
                self.record("review_requested", by, requested_team=team, review_requester=requester)
                self.tell("review_requested", by, requested_team=team)

    async def withdraw_review_request(self, login, by="writer"):
        self.require(by, "triage")
        self.requested_reviewers.remove(login)
        self.touch()
        self.tell("review_request_removed", by, requested_reviewer=self.repo.github.user(login))

    async def review(self, state="APPROVED", body="", comments=(), by="writer"):
        """Each comment is (path, line, text), or (thread, text) for a reply."""
        self.require(by, "read")
        if by == self.author and state != "COMMENTED":
            raise Refused(422, "Can not approve or request changes on your own pull request")
        if state != "APPROVED" and not (body or comments):
            raise Refused(422, "A review that does not approve needs a body or a comment")
        github = self.repo.github
        review = Review(self, github.new_id(), by, state, body, self.head_sha, github.now())
        threads = [self._thread(*place) for *place, _ in comments]
        for thread, (*_, text) in zip(threads, comments, strict=True):
            comment = github.register(ReviewComment(review, thread, github.new_id(), text, github.now()))
            if not thread.comments:
                self.threads.append(github.register(thread))
            thread.comments.append(comment)
            review.comments.append(comment)
        self.reviews.append(github.register(review))
        self.requested_reviewers = [login for login in self.requested_reviewers if login != by]
        self.requested_teams = [slug for slug in self.requested_teams if by not in self.repo.teams[slug]]
        review.tell("submitted", by)
        return review

    def _thread(self, path, line=None):
        if isinstance(path, ReviewThread):
            return path
        if all(path != change[0] for change in self.changes()):
            raise Refused(422, f"Path could not be resolved: {path} is not part of the diff")
        return ReviewThread(self, self.repo.github.new_id(), path, line, self.head_sha)
