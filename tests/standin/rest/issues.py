"""Issues, their labels, assignees and history."""

import base64
import heapq

from tests.standin.model.issues import Issue
from tests.standin.refusal import Refused, invalid
from tests.standin.rest.repos import READ, WRITE
from tests.standin.shapes.base import shape, unstamp
from tests.standin.shapes.issues import LINKED_DETAILS
from tests.standin.web.exchange import Reply, created, no_content
from tests.standin.web.routes import route

DEEPEST_PAGE = 1000
ORDERS = {
    "created": lambda issue: (issue.created_at, issue.id),
    "updated": lambda issue: (issue.updated_at, issue.id),
    "comments": lambda issue: (len(issue.comments), issue.id),
}


def matching(request):
    query, issues = request.query, request.repo.listed()
    if (state := query.get("state", "open")) not in ("open", "closed", "all"):
        raise invalid("Issue", "state", f"{state} is not a state", "invalid")
    if state != "all":
        issues = [issue for issue in issues if issue.state == state]
    if "since" in query:
        since = unstamp(query["since"])
        issues = [issue for issue in issues if issue.updated_at >= since]
    for name in filter(None, query.get("labels", "").split(",")):
        label = request.repo.label_by_name.get(name.strip().lower())
        issues = [issue for issue in issues if label in issue.label_list]
    if "creator" in query:
        creator = query["creator"].lower().removesuffix("[bot]")  # so it finds no bot
        issues = [issue for issue in issues if issue.author.lower() == creator]
    if wanted := query.get("assignee"):
        issues = [i for i in issues if wanted in ([*i.assignees, "*"] if i.assignees else ["none"])]
    if unsupported := query.keys() & {"milestone", "mentioned", "type"}:
        raise NotImplementedError(f"filtering Issues by {unsupported}")
    return issues


@route("GET ~/issues", READ)
async def list_issues(request):
    issues, key = matching(request), ORDERS.get(request.query.get("sort"), ORDERS["created"])
    descending = request.query.get("direction", "desc") == "desc"
    size, page = min(request.number("per_page", 30), 100), request.number("page", 1)
    skip = (page - 1) * size
    if cursor := request.query.get("after"):
        mark, skip = tuple(map(int, base64.urlsafe_b64decode(cursor).split())), 0
        issues = [issue for issue in issues if (key(issue) < mark if descending else key(issue) > mark)]
    elif skip >= DEEPEST_PAGE:
        raise Refused(422, "Pagination with the page parameter is not supported for large datasets.")
    shown = sorted(issues, key=key, reverse=descending)[skip : skip + size]
    reply = Reply([issue.as_issue() if issue.is_pull else issue for issue in shown])
    if len(issues) > skip + size:
        after = base64.urlsafe_b64encode(b"%d %d" % key(shown[-1])).decode()
        reply.headers["link"] = f'<{request.link(page=page + 1, after=after)}>; rel="next"'
    return reply


def label_names(body):
    return [label if isinstance(label, str) else label["name"] for label in body.get("labels", ())]


def assignees_in(body):
    return body.get("assignees", [body["assignee"]] if body.get("assignee") else [])


@route("POST ~/issues", "issues:write", creates=True)
async def open_issue(request):
    body = request.body
    text = str(body["title"]), body.get("body") or ""
    return created(await request.repo.open_issue(*text, label_names(body), assignees_in(body), by=request.by))


@route("GET ~/issues/{issue_number}", READ)
async def get_issue(request):
    return request.issue.as_issue()


def issue_by_id(request, id_):
    issue = request.github.find(Issue, id_)
    if issue is None or issue.gone or not request.access.sees(issue.repo):
        raise Refused(404, "Not Found")
    return issue


async def change_text(issue, body, by):
    title = None if body.get("title") is None else str(body["title"])
    if title is not None or "body" in body:
        await issue.edit(title, (body["body"] or "") if "body" in body else None, by=by)


async def change_state(request, issue):
    body, reason = request.body, request.body.get("state_reason")
    if body.get("state") == "open":
        await issue.reopen(request.by)
    elif body.get("state") == "closed" and (issue.state == "open" or reason):
        original = (
            issue_by_id(request, body["duplicate_issue_id"]) if body.get("duplicate_issue_id") else None
        )
        await issue.close(reason or "completed", original, by=request.by)


@route("PATCH ~/issues/{issue_number}", WRITE)
async def change_issue(request):
    issue, body, by = request.issue, request.body, request.by
    issue.require(by, "read" if by == issue.author else "triage")
    await change_text(issue, body, by)
    if "labels" in body and request.repo.can(by, "triage"):
        await issue.set_labels(label_names(body), by)
    if body.keys() & {"assignee", "assignees"} and request.repo.can(by, "triage"):
        await issue.set_assignees(assignees_in(body), by)
    await change_state(request, issue)
    return issue.as_issue()


@route("GET ~/issues/{issue_number}/labels", READ)
async def labels(request):
    return request.page(request.issue.label_list)


@route("POST ~/issues/{issue_number}/labels", WRITE)
async def add_labels(request):
    await request.issue.label(*label_names(request.body), by=request.by)
    return request.issue.label_list


@route("PUT ~/issues/{issue_number}/labels", WRITE)
async def replace_labels(request):
    await request.issue.set_labels(label_names(request.body), request.by)
    return request.issue.label_list


@route("DELETE ~/issues/{issue_number}/labels", WRITE)
async def clear_labels(request):
    await request.issue.set_labels([], request.by)
    return no_content()


@route("DELETE ~/issues/{issue_number}/labels/{name}", WRITE)
async def remove_label(request):
    await request.issue.unlabel(request["name"], by=request.by)
    return request.issue.label_list


@route("POST ~/issues/{issue_number}/assignees", WRITE)
async def assign(request):
    for login in assignees_in(request.body):
        if login in request.repo.roles:
            await request.issue.assign(login, request.by)
    return created(request.issue.as_issue())


@route("DELETE ~/issues/{issue_number}/assignees", WRITE)
async def unassign(request):
    for login in assignees_in(request.body):
        await request.issue.unassign(login, request.by)
    return request.issue.as_issue()


def readable(access, events):
    """Without those that would name an Issue which the reader may not see."""

    def others(event):
        return (event.details[key] for key in event.details if key in LINKED_DETAILS or key == "source")

    return [event for event in events if all(not o.gone and access.sees(o.repo) for o in others(event))]


@route("GET ~/issues/{issue_number}/events", READ)
async def issue_events(request):
    events = readable(request.access, request.issue.events)
    return request.page(event for event in events if event.kind != "cross-referenced")


@route("GET ~/issues/events", READ)
async def repo_events(request):
    events = readable(request.access, reversed(request.repo.events))
    return request.page(events, lambda event: shape(event) | {"issue": event.issue.as_issue()})


def history(access, issue):
    reviews = issue.reviews if issue.is_pull else ()
    return heapq.merge(readable(access, issue.events), issue.comments, reviews, key=lambda item: item.id)


@route("GET ~/issues/{issue_number}/timeline", READ)
async def timeline(request):
    def entry(item):
        shaped = shape(item)
        if "event" in shaped:
            return shaped
        if "state" in shaped:
            return shaped | {"event": "reviewed", "state": item.state.lower()}
        return shaped | {"event": "commented", "actor": shaped["user"]}

    return request.page(history(request.access, request.issue), entry)
