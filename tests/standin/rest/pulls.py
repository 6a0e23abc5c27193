"""Pull requests, their reviews, and merging."""

import uuid

from tests.standin.model.pulls import AsSeenBy
from tests.standin.model.reviews import Review, ReviewComment
from tests.standin.refusal import Refused, found, invalid, not_found
from tests.standin.rest.comments import since
from tests.standin.rest.issues import ORDERS, change_state, change_text
from tests.standin.shapes import commits
from tests.standin.shapes import pulls as shapes
from tests.standin.web.exchange import Reply, created, no_content
from tests.standin.web.routes import route

READ, WRITE = "pull_requests:read", "pull_requests:write"
VERDICTS = {"APPROVE": "APPROVED", "REQUEST_CHANGES": "CHANGES_REQUESTED", "COMMENT": "COMMENTED"}


@route("GET ~/pulls", READ)
async def list_pulls(request):
    query = request.query
    pulls = [pull for pull in request.repo.pulls if query.get("state", "open") in ("all", pull.state)]
    pulls = [pull for pull in pulls if query.get("base", pull.base) == pull.base]
    # A head without its "owner:" filters nothing.
    owner, colon, branch = query.get("head", "").partition(":")
    if colon:
        pulls = [p for p in pulls if (p.head_repo.owner.login.lower(), p.head) == (owner.lower(), branch)]
    sort = query.get("sort", "created")
    descending = query.get("direction", "desc" if sort == "created" else "asc") == "desc"
    return request.page(sorted(pulls, key=ORDERS[sort], reverse=descending), lambda pull: pull.as_listed())


@route("POST ~/pulls", WRITE, creates=True)
async def open_pull(request):
    body = request.body
    owner, _, head = body["head"].rpartition(":")
    if owner.lower() not in ("", request.repo.owner.login.lower()) or request.lags(request.repo.pushed_at):
        error = {"resource": "PullRequest", "field": "head", "code": "invalid"}
        raise Refused(422, "Validation Failed", errors=[error])
    text = body.get("title", ""), body.get("body") or ""
    return created(
        await request.repo.open_pull(head, *text, body["base"], body.get("draft", False), request.by)
    )


@route("GET ~/pulls/{pull_number}", READ)
async def get_pull(request):
    pull = request.pull
    if request.accepts("diff"):
        return Reply.raw(request.repo.bare.diff(pull.fork_point(pull.head_sha), pull.head_sha), "text/plain")
    pull.ask_mergeable(request)
    return AsSeenBy(pull, request.by)


@route("PATCH ~/pulls/{pull_number}", WRITE)
async def change_pull(request):
    await change_text(request.pull, request.body, request.by)
    if "base" in request.body:
        await request.pull.retarget(request.body["base"], request.by)
    await change_state(request, request.pull)
    return request.pull


@route("GET ~/pulls/{pull_number}/commits", READ)
async def pull_commits(request):
    return request.page(request.pull.commits()[:250])


@route("GET ~/pulls/{pull_number}/files", READ)
async def pull_files(request):
    pull = request.pull
    return request.page(commits.files(request.repo, pull.fork_point(pull.head_sha), pull.head_sha)[:3000])


@route("PUT ~/pulls/{pull_number}/update-branch", WRITE)
async def update_branch(request):
    await request.pull.update_branch(request.by, request.body.get("expected_head_sha"))
    return Reply({"message": "Updating pull request branch.", "url": request.pull.url}, 202)


@route("GET ~/pulls/{pull_number}/requested_reviewers", READ)
async def requested_reviewers(request):
    pull = request.pull
    users = [request.github.user(login) for login in pull.requested_reviewers]
    return {"users": users, "teams": list(map(pull.repo.team, pull.requested_teams))}


@route("POST ~/pulls/{pull_number}/requested_reviewers", WRITE)
async def request_reviewers(request):
    if request.lags(request.pull.created_at):
        said = f"Could not resolve to a node with the global id of '{request.pull.node_id}'."
        raise invalid("PullRequest", "data", said, "unprocessable")
    await request.pull.request_review(*request.body.get("reviewers", ()), by=request.by)
    await request.pull.request_team_review(*request.body.get("team_reviewers", ()), by=request.by)
    return created(request.pull.as_listed())


@route("GET ~/pulls/{pull_number}/reviews", READ)
async def reviews(request):
    return request.page(request.pull.reviews)


@route("POST ~/pulls/{pull_number}/reviews", WRITE, creates=True)
async def add_review(request):
    body = request.body
    if "event" not in body:
        raise NotImplementedError("pending reviews")
    inline = [(c["path"], c.get("line", c.get("position", 1)), c["body"]) for c in body.get("comments", ())]
    return await request.pull.review(VERDICTS[body["event"]], body.get("body", ""), inline, request.by)


@route("GET ~/pulls/{pull_number}/reviews/{review_id}", READ)
async def get_review(request):
    return request.node(Review, request["review_id"])


@route("PUT ~/pulls/{pull_number}/reviews/{review_id}/dismissals", WRITE)
async def dismiss_review(request):
    review = await get_review(request)
    await review.dismiss(request.by)
    return review


@route("GET ~/pulls/{pull_number}/reviews/{review_id}/comments", READ)
async def comments_of_review(request):
    return request.page((await get_review(request)).comments)


@route("GET ~/pulls/{pull_number}/comments", READ)
async def review_comments(request):
    return request.page(since(request, request.pull.review_comments))


@route("POST ~/pulls/{pull_number}/comments", WRITE, creates=True)
@route("POST ~/pulls/{pull_number}/comments/{comment_id}/replies", WRITE, creates=True)
async def add_review_comment(request):
    body = request.body
    if earlier := request.params.get("comment_id", body.get("in_reply_to")):
        place = (request.node(ReviewComment, earlier).thread,)
    else:
        place = body["path"], body.get("line", 1)
    review = await request.pull.review("COMMENTED", "", [(*place, body["body"])], request.by)
    return created(review.comments[0])


@route("GET ~/pulls/comments/{comment_id}", READ)
async def get_review_comment(request):
    return request.node(ReviewComment, request["comment_id"])


@route("POST ~/pulls/comments/{comment_id}/reactions", WRITE)
async def react_to_review_comment(request):
    comment = await get_review_comment(request)
    before = comment.reaction_list
    reaction = await comment.react(request.body["content"], request.by)
    return Reply(reaction, 200 if reaction in before else 201)


@route("GET ~/stacks", READ)
async def stacks(request):
    number = request.number("pull_request", None)
    listed = [s for s in request.repo.stacks if number in (None, *(pull.number for pull in s.pulls))]
    return request.page(listed, shapes.stack_listed)


@route("GET ~/pulls/{pull_number}/merge", READ)
async def is_merged(request):
    if not request.pull.merged:
        raise not_found()
    return no_content()


async def merge_now(request):
    body = request.body
    words = body.get("commit_title"), body.get("commit_message")
    sha = await request.pull.merge(body.get("merge_method", "merge"), request.by, body.get("sha"), *words)
    return {"sha": sha, "message": "Pull Request successfully merged"}


@route("PUT ~/pulls/{pull_number}/merge", "contents:write")
async def merge(request):
    return await merge_now(request) | {"merged": True}


def outcome(status, **details):
    return {"status": status, "details": details}


async def merge_or_enqueue(request, action):
    pull = request.pull
    try:
        if action == "merge_queue" or (action == "default" and pull.has_queue):
            await pull.enqueue(request.by, request.body.get("sha"))
            return outcome("enqueued", message="Pull request is in the merge queue")
        if pull.stack:
            body = request.body
            sha = await pull.stack.merge_up_to(pull, body.get("merge_method"), request.by, body.get("sha"))
            return outcome("merged", sha=sha, message="Pull Request successfully merged")
        return outcome("merged", **await merge_now(request))
    except Refused as refusal:
        return outcome("failed", message=refusal.message)


@route("PUT ~/pulls/{pull_number}/merge-async", "contents:write")
async def merge_async(request):
    pull, body = request.pull, request.body
    pull.require(request.by, "write")
    if unfinished := [answers[0] for answers in pull.merge_requests.values() if len(answers) > 1]:
        return Reply(unfinished[0], 409)
    if pull.merged:
        return outcome("merged", message="Pull request is already merged", sha=pull.merge_sha)
    if pull.queued:
        return outcome("enqueued", message="Pull request is in the merge queue")
    if pull.state != "open" or pull.draft:
        return Reply(outcome("failed", message="Pull request is closed or still a draft"), 400)
    action, key = body.get("merge_action", "default"), str(uuid.uuid4())
    options = {"merge_method": body.get("merge_method", "default"), "merge_action": action}
    head = body.get("sha", pull.head_sha)
    pending = outcome(
        "pending", message="Merge request accepted", uuid=key, expected_head_sha=head, **options
    )
    # The first poll still says pending, so that a client must be able to wait.
    pull.merge_requests[key] = [pending, await merge_or_enqueue(request, action)]
    return Reply(pending, 202)


@route("GET ~/pulls/{pull_number}/merge-async/{uuid}", "contents:read")
async def merge_result(request):
    answers = found(request.pull.merge_requests.get(request["uuid"]))
    return answers.pop(0) if len(answers) > 1 else answers[0]
