"""Dependencies and sub-issues. Issues that the caller may not see are left out without a sign."""

from tests.standin.refusal import Refused
from tests.standin.rest.issues import issue_by_id
from tests.standin.shapes.base import shape
from tests.standin.web.exchange import created
from tests.standin.web.routes import route


def linked_page(request, issues):
    return request.page(request.visible(issues), lambda issue: shape(issue) | {"repository": issue.repo})


@route("GET ~/issues/{issue_number}/dependencies/blocked_by", "issues:read")
async def blockers(request):
    return linked_page(request, request.issue.blockers)


@route("GET ~/issues/{issue_number}/dependencies/blocking", "issues:read")
async def blocking(request):
    return linked_page(request, request.issue.blocking)


@route("POST ~/issues/{issue_number}/dependencies/blocked_by", "issues:write")
async def add_blocker(request):
    await request.issue.add_blocker(issue_by_id(request, request.body["issue_id"]), request.by)
    return created(request.issue)


@route("DELETE ~/issues/{issue_number}/dependencies/blocked_by/{issue_id}", "issues:write")
async def remove_blocker(request):
    await request.issue.remove_blocker(issue_by_id(request, request["issue_id"]), request.by)
    return request.issue


@route("GET ~/issues/{issue_number}/sub_issues", "issues:read")
async def sub_issues(request):
    return linked_page(request, request.issue.sub_issues)


@route("GET ~/issues/{issue_number}/parent", "issues:read")
async def parent(request):
    parent = request.issue.parent
    if parent is None or not request.access.sees(parent.repo):
        raise Refused(404, "No parent issue found")
    return parent


@route("POST ~/issues/{issue_number}/sub_issues", "issues:write")
async def add_sub_issue(request):
    child = issue_by_id(request, request.body["sub_issue_id"])
    await request.issue.add_sub_issue(child, request.by, request.body.get("replace_parent", False))
    return created(request.issue)


@route("DELETE ~/issues/{issue_number}/sub_issue", "issues:write")
async def remove_sub_issue(request):
    await request.issue.remove_sub_issue(issue_by_id(request, request.body["sub_issue_id"]), request.by)
    return request.issue
