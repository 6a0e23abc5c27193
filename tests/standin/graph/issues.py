"""Issues, their comments and their timelines."""

from tests.standin.graph.repos import graph_state
from tests.standin.graph.resolving import always, fields, snake, type_of
from tests.standin.rest.issues import history
from tests.standin.shapes.base import unstamp
from tests.standin.shapes.issues import dependencies_summary, sub_issues_summary


def seen(request, issue):
    return issue if issue and not issue.gone and request.access.sees(issue.repo) else None


def camel(summary):
    return {key[0] + key.title().replace("_", "")[1:]: value for key, value in summary.items()}


def timeline(issue, request, item_types=None, since=None, skip=0):
    everything = items = [
        item for item in history(request.access, issue) if not request.lags(item.created_at)
    ]
    if item_types:
        items = [item for item in items if snake(type_of(item)).upper() in item_types]
    if since:
        items = [item for item in items if item.created_at >= unstamp(since)]
    # Only filteredCount heeds the filters.
    counts = {"totalCount": len(everything), "filteredCount": len(items), "updatedAt": issue.updated_at}
    return {"items": items[skip:]} | counts


def closing_pulls(issue, request, include_closed_prs=False, order_by_state=False):
    pulls = [pull for pull in issue.pull_requests if include_closed_prs or graph_state(pull) != "CLOSED"]
    return request.visible(sorted(pulls, key=lambda pull: order_by_state and pull.state != "open"))


def comments(issue, request, order_by=None):
    if not order_by:
        return issue.comments
    return sorted(issue.comments, key=lambda c: (c.updated_at, c.id), reverse=order_by["direction"] == "DESC")


def detail(key):
    return lambda event, _: event.details.get(key)


def issue_detail(key):
    return lambda event, request: seen(request, event.details.get(key))


fields(
    "Issue PullRequest IssueComment PullRequestReview PullRequestReviewComment",
    id="node_id",
    databaseId="id",
    fullDatabaseId="id",
    url="url",
    body="body",
    bodyHTML=lambda text, _: text.repo.render(text.body),
    author="author",
    authorAssociation=lambda text, _: text.repo.association(text.author),
    createdAt="created_at",
    publishedAt="created_at",
    repository="repo",
    viewerDidAuthor=lambda text, request: text.author == request.by,
    reactionGroups=always([]),
)
fields(
    "Issue PullRequest IssueComment PullRequestReviewComment",
    updatedAt="updated_at",
    editor=lambda text, _: text.history[-1].editor if text.history else None,
    lastEditedAt=lambda text, _: text.history[-1].at if text.history else None,
    includesCreatedEdit=lambda text, _: bool(text.history),
    userContentEdits=lambda text, _: text.history[::-1],
)
# Newest first, and `diff` is the whole text after the edit.
fields(
    "UserContentEdit",
    id="node_id",
    editor="editor",
    diff="text",
    createdAt="at",
    editedAt="at",
    updatedAt="at",
)
fields("UserContentEdit", deletedAt=always(None), deletedBy=always(None))
fields("IssueComment", issue="issue", isMinimized=always(False), minimizedReason=always(None))
fields(
    "Issue PullRequest",
    number="number",
    title="title",
    state=lambda issue, _: graph_state(issue),
    closed=lambda issue, _: issue.state == "closed",
    closedAt="closed_at",
    locked=always(False),
    milestone=always(None),
    labels="label_list",
    assignees=lambda issue, request: [request.github.user(login) for login in issue.assignees],
    assignedActors=lambda issue, request: [request.github.user(login) for login in issue.assignees],
    comments=comments,
    timelineItems=timeline,
    projectItems=always([]),
    projectCards=always([]),
)
fields(
    "Issue",
    stateReason="state_reason",  # without `enableDuplicate`, whose removal GitHub has announced
    isPinned=always(False),
    issueType=always(None),
    duplicateOf=lambda issue, request: seen(request, issue.duplicate_of),
    blockedBy=lambda issue, request: request.visible(issue.blockers),
    blocking=lambda issue, request: request.visible(issue.blocking),
    issueDependenciesSummary=lambda issue, _: camel(dependencies_summary(issue)),
    parent=lambda issue, request: seen(request, issue.parent),
    subIssues=lambda issue, request: request.visible(issue.sub_issues),
    subIssuesSummary=lambda issue, _: camel(sub_issues_summary(issue)),
    closedByPullRequestsReferences=closing_pulls,
)
fields(
    "LabeledEvent UnlabeledEvent AssignedEvent UnassignedEvent ClosedEvent ReopenedEvent RenamedTitleEvent "
    "MarkedAsDuplicateEvent CrossReferencedEvent TransferredEvent BlockedByAddedEvent BlockedByRemovedEvent "
    "BlockingAddedEvent BlockingRemovedEvent SubIssueAddedEvent SubIssueRemovedEvent ParentIssueAddedEvent "
    "ParentIssueRemovedEvent MergedEvent ReviewRequestedEvent HeadRefForcePushedEvent AddedToMergeQueueEvent "
    "RemovedFromMergeQueueEvent",
    id="node_id",
    actor="actor",
    createdAt="created_at",
)
fields("LabeledEvent UnlabeledEvent", label=detail("label"), labelable="issue")
fields("AssignedEvent UnassignedEvent", assignee=detail("assignee"), assignable="issue")
fields("ClosedEvent ReopenedEvent", stateReason=detail("state_reason"), closable="issue")
fields("ClosedEvent", closer=detail("closer"), duplicateOf=issue_detail("canonical"))
fields("MarkedAsDuplicateEvent", canonical=issue_detail("canonical"), duplicate="issue")
fields(
    "RenamedTitleEvent",
    previousTitle=lambda event, _: event.details["rename"]["from"],
    currentTitle=lambda event, _: event.details["rename"]["to"],
)
fields(
    "CrossReferencedEvent",
    source=detail("source"),
    target="issue",
    referencedAt="created_at",
    isCrossRepository=lambda event, _: event.details["source"].repo is not event.issue.repo,
    willCloseTarget=lambda event, _: event.details["source"] in event.issue.pull_requests,
)
fields("TransferredEvent", fromRepository=detail("origin"), issue="issue")
fields("BlockedByAddedEvent BlockedByRemovedEvent", blockingIssue=detail("blocked_by"))
fields("BlockingAddedEvent BlockingRemovedEvent", blockedIssue=detail("blocking"))
fields("SubIssueAddedEvent SubIssueRemovedEvent", subIssue=detail("sub_issue"))
fields("ParentIssueAddedEvent ParentIssueRemovedEvent", parent=detail("parent_issue"))
fields("ReviewRequestedEvent", requestedReviewer=detail("requested_reviewer"))
fields("RemovedFromMergeQueueEvent", reason=lambda event, _: event.details["reason"].lower())
