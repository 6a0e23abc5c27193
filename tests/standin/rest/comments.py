"""Comments and reactions."""

from tests.standin.refusal import found
from tests.standin.rest.repos import READ, WRITE
from tests.standin.shapes.base import unstamp
from tests.standin.web.exchange import Reply, created, no_content
from tests.standin.web.routes import route


def since(request, comments):
    earliest = unstamp(request.query["since"]) if "since" in request.query else 0
    return [comment for comment in comments if comment.updated_at >= earliest]


@route("GET ~/issues/{issue_number}/comments", READ)
async def issue_comments(request):
    return request.page(since(request, request.issue.comments))


@route("GET ~/issues/comments", READ)
async def repo_comments(request):
    # `direction` is ignored without `sort`.
    sort = request.query.get("sort")
    moment = "updated_at" if sort == "updated" else "created_at"
    descending = bool(sort) and request.query.get("direction", "desc") == "desc"
    comments = since(request, request.repo.comments.values())
    return request.page(sorted(comments, key=lambda c: (getattr(c, moment), c.id), reverse=descending))


@route("POST ~/issues/{issue_number}/comments", WRITE, creates=True)
async def add_comment(request):
    return created(await request.issue.comment(request.body["body"], request.by))


@route("GET ~/issues/comments/{comment_id}", READ)
async def get_comment(request):
    return request.comment


@route("PATCH ~/issues/comments/{comment_id}", WRITE)
async def edit_comment(request):
    await request.comment.edit(request.body["body"], request.by)
    return request.comment


@route("DELETE ~/issues/comments/{comment_id}", WRITE)
async def delete_comment(request):
    await request.comment.delete(request.by)
    return no_content()


def subject(request):
    return request.comment if "comment_id" in request.params else request.issue


@route("GET ~/issues/comments/{comment_id}/reactions", READ)
@route("GET ~/issues/{issue_number}/reactions", READ)
async def reactions(request):
    wanted = request.query.get("content")
    return request.page(each for each in subject(request).reaction_list if wanted in (None, each.content))


@route("POST ~/issues/comments/{comment_id}/reactions", WRITE)
@route("POST ~/issues/{issue_number}/reactions", WRITE)
async def react(request):
    before = subject(request).reaction_list
    reaction = await subject(request).react(request.body["content"], request.by)
    return Reply(reaction, 200 if reaction in before else 201)


@route("DELETE ~/issues/comments/{comment_id}/reactions/{reaction_id}", WRITE)
@route("DELETE ~/issues/{issue_number}/reactions/{reaction_id}", WRITE)
async def unreact(request):
    text, mine = subject(request), (request["reaction_id"], request.by)
    reaction = found(next((each for each in text.reaction_list if (each.id, each.user.login) == mine), None))
    text.reaction_list = [each for each in text.reaction_list if each is not reaction]
    return no_content()
