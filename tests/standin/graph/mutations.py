"""Mutations: those that exist only in GraphQL, and those that `gh` uses in place of REST."""

import base64

from tests.standin.graph.pulls import queue_entry
from tests.standin.graph.repos import node, ref, repository
from tests.standin.graph.resolving import fields
from tests.standin.refusal import Refused
from tests.standin.rest.commits import commit_files
from tests.standin.rest.pulls import VERDICTS

ISSUES = "issues|pull_requests"


def mutation(name, key=None, needs=None):
    """`key` is the input that names the thing to change, and `needs` the permission to change it."""

    def register(change):
        async def run(_, request, **args):
            given, target = args["input"], None
            if key:
                target = node(request, given[key])
                request.access.require(getattr(target, "repo", target), needs, "write")
            return await change(request, target, given) | {"clientMutationId": given.get("clientMutationId")}

        fields("Mutation", **{name: run})
        return change

    return register


def label_names(request, given):
    return [node(request, each).name for each in given.get("labelIds") or ()]


def assignees(request, given):
    return [node(request, each).login for each in given.get("assigneeIds") or ()]


@mutation("enqueuePullRequest", "pullRequestId", "contents")
async def enqueue(request, pull, given):
    await pull.enqueue(request.by, given.get("expectedHeadOid"))
    return {"mergeQueueEntry": queue_entry(pull)}


@mutation("dequeuePullRequest", "id", "contents")
async def dequeue(request, pull, given):
    pull.require(request.by, "write")
    if not (entry := queue_entry(pull)):
        raise Refused(422, "Pull request is not in the merge queue")
    pull.dequeue("MANUAL", request.by)
    return {"mergeQueueEntry": entry}


def committable(request, branch):
    if "id" in branch:
        return node(request, branch["id"])
    repo = repository(None, request, *branch["repositoryNameWithOwner"].split("/"))
    if target := ref(repo, request, branch["branchName"]):
        return target
    raise Refused(404, f"No branch named {branch['branchName']}")


@mutation("createCommitOnBranch")
async def create_commit(request, _, given):
    branch, changes = committable(request, given["branch"]), given.get("fileChanges") or {}
    request.access.require(branch.repo, "contents", "write")
    if branch.target.sha != given["expectedHeadOid"]:
        raise Refused(409, f'Expected branch to point to "{given["expectedHeadOid"]}" but it did not.')
    git, files = branch.repo.bare, {}
    for file in changes.get("deletions") or ():
        if not git.entry(branch.target.tree, file["path"]):
            raise Refused(422, f"A path was requested for deletion which does not exist: {file['path']}")
        files[file["path"]] = None
    # No mode can be given, so nothing made here is executable or a link.
    for file in changes.get("additions") or ():
        files[file["path"]] = "100644", git.write("blob", base64.b64decode(file["contents"]))
    message = f"{given['message']['headline']}\n\n{given['message'].get('body') or ''}"
    request.repo = branch.repo
    commit = commit_files(request, branch.name, files, message)
    return {"commit": commit, "ref": ref(branch.repo, request, branch.path)}


@mutation("createIssue", "repositoryId", "issues")
async def create_issue(request, repo, given):
    text = given["title"], given.get("body") or ""
    return {
        "issue": await repo.open_issue(
            *text, label_names(request, given), assignees(request, given), request.by
        )
    }


@mutation("updateIssue", "id", "issues")
@mutation("updatePullRequest", "pullRequestId", "pull_requests")
async def update(request, issue, given):
    await issue.edit(given.get("title"), given.get("body"), request.by)
    if given.get("labelIds") is not None:
        await issue.set_labels(label_names(request, given), request.by)
    if given.get("assigneeIds") is not None:
        await issue.set_assignees(assignees(request, given), request.by)
    if given.get("baseRefName"):
        await issue.retarget(given["baseRefName"], request.by)
    if given.get("state"):
        await (issue.reopen if given["state"] == "OPEN" else issue.close)(by=request.by)
    return {"issue": issue, "pullRequest": issue}


@mutation("closeIssue", "issueId", "issues")
@mutation("closePullRequest", "pullRequestId", "pull_requests")
async def close(request, issue, given):
    original = node(request, given["duplicateIssueId"]) if given.get("duplicateIssueId") else None
    await issue.close((given.get("stateReason") or "completed").lower(), original, request.by)
    return {"issue": issue, "pullRequest": issue}


@mutation("reopenIssue", "issueId", "issues")
@mutation("reopenPullRequest", "pullRequestId", "pull_requests")
async def reopen(request, issue, given):
    await issue.reopen(request.by)
    return {"issue": issue, "pullRequest": issue}


@mutation("deleteIssue", "issueId", "issues")
async def delete_issue(request, issue, given):
    await issue.delete(request.by)
    return {"repository": issue.repo}


@mutation("transferIssue", "issueId", "issues")
async def transfer_issue(request, issue, given):
    return {"issue": await issue.transfer(node(request, given["repositoryId"]), request.by)}


@mutation("addBlockedBy", "issueId", "issues")
async def add_blocker(request, issue, given):
    await issue.add_blocker(blocker := node(request, given["blockingIssueId"]), request.by)
    return {"issue": issue, "blockingIssue": blocker}


@mutation("removeBlockedBy", "issueId", "issues")
async def remove_blocker(request, issue, given):
    await issue.remove_blocker(blocker := node(request, given["blockingIssueId"]), request.by)
    return {"issue": issue, "blockingIssue": blocker}


@mutation("addSubIssue", "issueId", "issues")
async def add_sub_issue(request, issue, given):
    child = node(request, given["subIssueId"])
    await issue.add_sub_issue(child, request.by, given.get("replaceParent"))
    return {"issue": issue, "subIssue": child}


@mutation("addLabelsToLabelable", "labelableId", ISSUES)
async def add_labels(request, issue, given):
    await issue.label(*label_names(request, given), by=request.by)
    return {"labelable": issue}


@mutation("removeLabelsFromLabelable", "labelableId", ISSUES)
async def remove_labels(request, issue, given):
    await issue.unlabel(*issue.labels.intersection(label_names(request, given)), by=request.by)
    return {"labelable": issue}


@mutation("addComment", "subjectId", ISSUES)
async def add_comment(request, issue, given):
    return {"subject": issue, "commentEdge": {"node": await issue.comment(given["body"], request.by)}}


@mutation("createPullRequest", "repositoryId", "pull_requests")
async def create_pull(request, repo, given):
    head, text = given["headRefName"].rpartition(":")[2], (given["title"], given.get("body") or "")
    pull = await repo.open_pull(head, *text, given["baseRefName"], bool(given.get("draft")), request.by)
    return {"pullRequest": pull}


@mutation("mergePullRequest", "pullRequestId", "contents")
async def merge_pull(request, pull, given):
    method, words = (
        given.get("mergeMethod") or "MERGE",
        (given.get("commitHeadline"), given.get("commitBody")),
    )
    await pull.merge(method.lower(), request.by, given.get("expectedHeadOid"), *words)
    return {"pullRequest": pull}


@mutation("addPullRequestReview", "pullRequestId", "pull_requests")
async def add_review(request, pull, given):
    inline = [(thread["path"], thread["line"], thread["body"]) for thread in given.get("threads") or ()]
    review = await pull.review(VERDICTS[given["event"]], given.get("body") or "", inline, request.by)
    return {"pullRequestReview": review}


@mutation("markPullRequestReadyForReview", "pullRequestId", "pull_requests")
async def mark_ready(request, pull, given):
    await pull.set_draft(False, request.by)
    return {"pullRequest": pull}


@mutation("convertPullRequestToDraft", "pullRequestId", "pull_requests")
async def convert_to_draft(request, pull, given):
    await pull.set_draft(True, request.by)
    return {"pullRequest": pull}


@mutation("resolveReviewThread", "threadId", "pull_requests")
async def resolve_thread(request, thread, given):
    thread.repo.require(request.by, "write")
    thread.resolved = True
    return {"thread": thread}
