"""Pull requests, their reviews and the merge queue."""

from tests.standin.graph.commits import rollup
from tests.standin.graph.repos import ref
from tests.standin.graph.resolving import always, fields


def mergeable(pull, request):
    pull.ask_mergeable(request)
    return {None: "UNKNOWN", True: "MERGEABLE", False: "CONFLICTING"}[pull.mergeable]


def merge_state(pull, request):
    pull.ask_mergeable(request)
    return pull.merge_state(request.by)


def stack_entry(pull, request=None):
    stack = pull.stack
    return stack and {
        "id": f"PRSE_{pull.id}",
        "position": stack.position(pull),
        "pullRequest": pull,
        "stack": stack,
    }


def reviews(pull, request, states=None, author=None):
    return [r for r in pull.reviews if r.state in (states or [r.state]) and author in (None, r.author)]


def queue_entry(pull, request=None):
    if not pull.queued:
        return None
    return {
        "id": f"MQE_{pull.id}",
        "position": pull.repo.merge_queue.index(pull) + 1,
        "state": "queued",
        "enqueuedAt": pull.enqueued_at,
        "enqueuer": pull.enqueued_by,
        "pullRequest": pull,
    }


def merge_queue(repo, request, branch=None):
    branch = branch or repo.default_branch
    if not any(rules.merge_queue for rules in repo.protection(branch)):
        return None
    entries = [queue_entry(pull) for pull in repo.merge_queue if pull.base == branch]
    return {"id": f"MQ_{repo.id}", "url": f"{repo.url}/queue/{branch}", "entries": entries}


def files(pull, request):
    kinds = {"removed": "deleted"}
    return [
        {"path": path, "changeType": kinds.get(status, status), "additions": added, "deletions": removed}
        for path, status, _, added, removed in pull.changes()
    ]


fields("Repository", mergeQueue=merge_queue)
fields(
    "PullRequest",
    stack="stack",
    stackEntry=stack_entry,
    isDraft="draft",
    headRefName="head",
    headRefOid="head_sha",
    headRef=lambda pull, request: ref(pull.head_repo, request, f"refs/heads/{pull.head}"),
    headRepository="head_repo",
    headRepositoryOwner="head_repo.owner",
    baseRefName="base",
    baseRefOid="base_sha",
    baseRef=lambda pull, request: ref(pull.repo, request, f"refs/heads/{pull.base}"),
    baseRepository="repo",
    isCrossRepository=lambda pull, _: pull.head_repo is not pull.repo,
    maintainerCanModify=always(False),
    autoMergeRequest=always(None),
    merged="merged",
    mergedAt=lambda pull, _: pull.closed_at if pull.merged else None,
    mergedBy="merged_by",
    mergeCommit=lambda pull, _: pull.merge_sha and pull.repo.bare.commit(pull.merge_sha),
    mergeable=mergeable,
    mergeStateStatus=merge_state,
    reviewDecision="review_decision",
    reviews=reviews,
    latestReviews=lambda pull, _: list({review.author: review for review in pull.reviews}.values()),
    latestOpinionatedReviews=lambda pull, _, writers_only=False: pull.opinions(writers_only),
    reviewThreads="threads",
    reviewRequests=lambda pull, request: [
        {"requestedReviewer": request.github.user(login)} for login in pull.requested_reviewers
    ],
    commits=lambda pull, _: [{"commit": commit, "pullRequest": pull} for commit in pull.commits()],
    files=files,
    changedFiles=lambda pull, _: len(pull.changes()),
    additions=lambda pull, _: sum(change[3] for change in pull.changes()),
    deletions=lambda pull, _: sum(change[4] for change in pull.changes()),
    statusCheckRollup=lambda pull, request: rollup(pull.repo.bare.commit(pull.head_sha), request),
    closingIssuesReferences=lambda pull, request: request.visible(i for i in pull.closes if not i.gone),
    isMergeQueueEnabled="has_queue",
    isInMergeQueue=lambda pull, request: pull.queued and not request.lags(pull.enqueued_at),
    mergeQueueEntry=queue_entry,
    mergeQueue=lambda pull, request: merge_queue(pull.repo, request, pull.base),
)
fields(
    "PullRequestStack",
    id="node_id",
    number="number",
    baseRefName="base",
    size=lambda stack, _: len(stack.pulls),
    entries=lambda stack, _: [stack_entry(pull) for pull in stack.pulls],
)
fields(
    "PullRequestReview",
    state="state",
    submittedAt="created_at",
    updatedAt="created_at",
    editor=always(None),
    commit=lambda review, _: review.repo.bare.commit(review.sha),
    comments="comments",
    pullRequest="pull",
    authorCanPushToRepository=lambda review, _: review.repo.can(review.author, "write"),
)
fields(
    "PullRequestReviewThread",
    id="node_id",
    path="path",
    line=lambda thread, _: None if thread.outdated else thread.line,
    originalLine="line",
    isResolved="resolved",
    isOutdated="outdated",
    comments="comments",
)
fields(
    "PullRequestReviewComment",
    path="thread.path",
    line=lambda comment, _: None if comment.thread.outdated else comment.thread.line,
    originalLine="thread.line",
    diffHunk="thread.hunk",
    outdated="thread.outdated",
    updatedAt="updated_at",
    pullRequestReview="review",
    replyTo=lambda comment, _: None if comment is comment.thread.comments[0] else comment.thread.comments[0],
)
