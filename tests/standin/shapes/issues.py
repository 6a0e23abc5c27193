"""Issues, labels, comments and events."""

from tests.standin.model.comments import Comment, Event, Reaction
from tests.standin.model.issues import AsIssue, Issue
from tests.standin.model.repos import Label
from tests.standin.shapes.base import authorship, identity, shape, stamp, times

REACTIONS = dict.fromkeys(["+1", "-1", "laugh", "confused", "heart", "hooray", "rocket", "eyes"], 0)
PLAIN_DETAILS = {"rename", "assignee", "assigner", "state_reason"}
PLAIN_DETAILS |= {"requested_reviewer", "requested_team", "review_requester"}
LINKED_DETAILS = {"blocked_by", "blocking", "sub_issue", "parent_issue"}


def app_of(github, login):
    return github.app if login == github.app.login else None


def reactions(text, url):
    given = text.reactions
    counts = {content: given.count(content) for content in given}
    return {"url": f"{url}/reactions", "total_count": len(given), **REACTIONS, **counts}


def count_open(issues):
    return len([issue for issue in issues if issue.state == "open"]) if issues else 0


def dependencies_summary(issue):
    return {
        "blocked_by": count_open(issue.blockers),
        "total_blocked_by": len(issue.blockers),
        "blocking": count_open(issue.blocking),
        "total_blocking": len(issue.blocking),
    }


def sub_issues_summary(issue):
    total = len(issue.sub_issues)
    completed = total - count_open(issue.sub_issues)
    return {"total": total, "completed": completed, "percent_completed": 100 * completed // max(total, 1)}


def shared(issue):
    """What an Issue and a pull request have in common."""
    assignees = [issue.repo.github.user(login) for login in issue.assignees]
    return {
        **identity(issue),
        "number": issue.number,
        "title": issue.title,
        "body": issue.body or None,
        "state": issue.state,
        "html_url": issue.url,
        "labels": issue.label_list,
        "assignee": assignees[0] if assignees else None,
        "assignees": assignees,
        "milestone": None,
        "locked": False,
        "active_lock_reason": None,
        "closed_at": stamp(issue.closed_at),
        **authorship(issue),
        **times(issue),
    }


@shape.register
def issue(issue: Issue):
    url, github = issue.api_url, issue.repo.github
    shaped = {
        **shared(issue),
        "state_reason": issue.state_reason,
        "closed_by": issue.closed_by and github.user(issue.closed_by),
        "comments": len(issue.comments),
        "reactions": reactions(issue, url),
        "url": url,
        "repository_url": issue.repo.api_url,
        "labels_url": f"{url}/labels{{/name}}",
        "comments_url": f"{url}/comments",
        "events_url": f"{url}/events",
        "timeline_url": f"{url}/timeline",
    }
    if issue.is_pull:
        pull = {
            "url": f"{issue.repo.api_url}/pulls/{issue.number}",
            "html_url": issue.url,
            "diff_url": f"{issue.url}.diff",
            "patch_url": f"{issue.url}.patch",
            "merged_at": stamp(issue.closed_at) if issue.merged else None,
        }
        return shaped | {"draft": issue.draft, "pull_request": pull}
    shaped["sub_issues_summary"] = sub_issues_summary(issue)
    shaped["issue_dependencies_summary"] = dependencies_summary(issue)
    if issue.parent:
        shaped["parent_issue_url"] = issue.parent.api_url
    return shaped


@shape.register
def as_issue(wrapped: AsIssue):
    return issue(wrapped.issue)


@shape.register
def label(label: Label):
    return {
        **identity(label),
        "name": label.name,
        "color": label.color,
        "description": label.description,
        "default": False,
        "url": f"{label.repo.api_url}/labels/{label.name}",
        "archived_at": None,
        "archived_by": None,
    }


@shape.register
def comment(comment: Comment):
    url = f"{comment.repo.api_url}/issues/comments/{comment.id}"
    return {
        **identity(comment),
        "body": comment.body,
        "url": url,
        "html_url": comment.url,
        "issue_url": comment.issue.api_url,
        "reactions": reactions(comment, url),
        "performed_via_github_app": app_of(comment.repo.github, comment.author),
        **authorship(comment),
        **times(comment),
    }


@shape.register
def reaction(reaction: Reaction):
    made = {"user": reaction.user, "content": reaction.content, "created_at": stamp(reaction.created_at)}
    return identity(reaction) | made


def linked(issue):
    named = {"number": issue.number, "title": issue.title, "state": issue.state}
    return named | {"state_reason": issue.state_reason, "issue_type": None, "repository": issue.repo}


@shape.register
def event(event: Event):
    repo, details = event.issue.repo, event.details
    shaped = {
        "event": event.kind,
        "actor": repo.github.user(event.actor),
        "created_at": stamp(event.created_at),
    }
    if event.kind == "cross-referenced":
        source = {"type": "issue", "issue": details["source"].as_issue()}
        return shaped | {"updated_at": shaped["created_at"], "source": source}
    commit = details.get("commit_id") or getattr(details.get("closer"), "sha", None)
    shaped |= {
        **identity(event),
        "url": f"{repo.api_url}/issues/events/{event.id}",
        "commit_id": commit,
        "commit_url": commit and f"{repo.api_url}/commits/{commit}",
        "performed_via_github_app": app_of(repo.github, event.actor),
        **{key: details[key] for key in details if key in PLAIN_DETAILS},
        **{key: linked(details[key]) for key in details if key in LINKED_DETAILS},
    }
    if "label" in details:
        shaped["label"] = {"name": details["label"].name, "color": details["label"].color}
    return shaped
