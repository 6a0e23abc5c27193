"""Pull requests and their reviews."""

from tests.standin.model.pulls import AsListed, AsSeenBy, PullRequest
from tests.standin.model.reviews import Review, ReviewComment
from tests.standin.shapes.base import authorship, identity, links, shape, stamp, times
from tests.standin.shapes.issues import shared

RELATIONS = "comments commits statuses issue review_comments review_comment"


def api_url(pull):
    return f"{pull.repo.api_url}/pulls/{pull.number}"


def side(repo, branch, sha):
    return {
        "label": f"{repo.owner.login}:{branch}",
        "ref": branch,
        "sha": sha,
        "user": repo.owner,
        "repo": repo,
    }


@shape.register
def listed(wrapped: AsListed):
    pull, url = wrapped.pull, api_url(wrapped.pull)
    hrefs = {name: f"{url}/{name}" for name in RELATIONS.split()} | {"self": url, "html": pull.url}
    return {
        **shared(pull),
        **links(url, f"{RELATIONS} diff patch"),
        "url": url,
        "issue_url": pull.api_url,
        "head": side(pull.head_repo, pull.head, pull.head_sha),
        "base": side(pull.repo, pull.base, pull.base_sha),
        "draft": pull.draft,
        "merged_at": stamp(pull.closed_at) if pull.merged else None,
        "merge_commit_sha": pull.merge_sha,
        "requested_reviewers": [pull.repo.github.user(login) for login in pull.requested_reviewers],
        "requested_teams": list(map(pull.repo.team, pull.requested_teams)),
        "auto_merge": None,
        "_links": {name: {"href": href} for name, href in hrefs.items()},
    } | ({"stack": place_in_stack(pull)} if pull.stack else {})


def place_in_stack(pull):
    stack = pull.stack
    base = {"ref": stack.base, "sha": pull.repo.tip(stack.base)}
    place = {"size": len(stack.pulls), "position": stack.position(pull)}
    return {"id": stack.id, "number": stack.number, "base": base} | place


def stack_listed(stack):
    keys = ("number", "state", "draft", "merged_at", "head")
    members = (listed(AsListed(pull)) for pull in stack.pulls)
    return {
        **identity(stack),
        "number": stack.number,
        "url": f"{stack.repo.api_url}/stacks/{stack.number}",
        "base": {"ref": stack.base},
        "open": any(pull.state == "open" for pull in stack.pulls),
        "created_at": stamp(stack.created_at),
        "pull_requests": [{key: member[key] for key in keys} for member in members],
    }


@shape.register
def pull_request(pull: PullRequest):
    changes = pull.changes()
    return listed(AsListed(pull)) | {
        "merged": pull.merged,
        "merged_by": pull.merged_by and pull.repo.github.user(pull.merged_by),
        "mergeable": pull.mergeable,
        "mergeable_state": pull.merge_state(),
        "maintainer_can_modify": False,
        "comments": len(pull.comments),
        "review_comments": len(pull.review_comments),
        "commits": len(pull.commits()),
        "changed_files": len(changes),
        "additions": sum(change[3] for change in changes),
        "deletions": sum(change[4] for change in changes),
    }


@shape.register
def as_seen_by(wrapped: AsSeenBy):
    return pull_request(wrapped.pull) | {"mergeable_state": wrapped.pull.merge_state(wrapped.login)}


def minimal(pull):
    repo = {"id": pull.repo.id, "name": pull.repo.name, "url": pull.repo.api_url}
    return {
        "id": pull.id,
        "number": pull.number,
        "url": api_url(pull),
        "head": {"ref": pull.head, "sha": pull.head_sha, "repo": repo},
        "base": {"ref": pull.base, "sha": pull.base_sha, "repo": repo},
    }


def remark(thing, pull):
    hrefs = {"html": {"href": thing.url}, "pull_request": {"href": api_url(pull)}}
    where = {"html_url": thing.url, "pull_request_url": api_url(pull), "_links": hrefs}
    return identity(thing) | authorship(thing) | where | {"body": thing.body}


@shape.register
def review(review: Review):
    verdict = {"state": review.state, "commit_id": review.sha, "submitted_at": stamp(review.created_at)}
    return remark(review, review.pull) | verdict


@shape.register
def review_comment(comment: ReviewComment):
    thread, url = comment.thread, f"{comment.repo.api_url}/pulls/comments/{comment.id}"
    shaped = remark(comment, thread.pull) | times(comment)
    shaped["_links"]["self"] = {"href": url}
    shaped |= {
        "url": url,
        "pull_request_review_id": comment.review.id,
        "path": thread.path,
        "diff_hunk": thread.hunk,
        "commit_id": thread.pull.head_sha,
        "original_commit_id": thread.sha,
        "side": "RIGHT",
        **dict.fromkeys(["position", "original_position", "original_line"], thread.line),
    }
    if not thread.outdated:
        shaped["line"] = thread.line
    if comment is not thread.comments[0]:
        shaped["in_reply_to_id"] = thread.comments[0].id
    return shaped
