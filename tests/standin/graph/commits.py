"""Refs, commits, and the checks on them."""

from tests.standin.graph.repos import node
from tests.standin.graph.resolving import fields
from tests.standin.model.checks import overall
from tests.standin.rest.repos import ruleset
from tests.standin.shapes.commits import account_of, object_id


def rollup(commit, request):
    """None, and not "pending", when nothing has reported."""
    reports = commit.repo.reports(commit.sha)
    request.access.require(commit.repo, "checks", "read")
    return {"state": overall(reports), "contexts": reports, "commit": commit} if reports else None


def is_required(report, request, pull_request_number=None, pull_request_id=None):
    pull = node(request, pull_request_id) if pull_request_id else report.repo.pull(pull_request_number)
    return any(report.name in rules.checks for rules in pull.rules)


def update_rule(ref, request):
    """Classic protection only. Rulesets are under `rules`."""
    rules = next((rules for rules in ref.repo.protection(ref.name) if rules.classic), None)
    return rules and {
        "pattern": rules.pattern,
        "allowsDeletions": False,
        "allowsForcePushes": False,
        "blocksCreations": rules.pushers is not None,
        "requiresConversationResolution": False,
        "requiresSignatures": rules.signed,
        "requiredApprovingReviewCount": rules.reviews if rules.pull_request else None,
        "requiresLinearHistory": False,
        "requiredStatusCheckContexts": list(rules.checks),
        "viewerCanPush": not rules.shuts_out(request.by),
    }


def workflow_run(suite, request):
    if suite.app is not request.github.actions:
        return None
    request.access.require(suite.repo, "actions", "read")
    run = suite.workflow_run
    numbers = {"databaseId": suite.run_id, "runNumber": run.number, "runAttempt": suite.attempt}
    return numbers | {"event": run.event, "workflow": {"name": run.workflow}, "checkSuite": suite}


def annotations(run, request):
    return [
        {
            "path": note["path"],
            "message": note["message"],
            "title": note.get("title"),
            "annotationLevel": note["annotation_level"],
            "location": {"start": {"line": note["start_line"]}, "end": {"line": note["end_line"]}},
        }
        for note in run.annotations
    ]


def rules_of(ref, request):
    protections = (rules for rules in ref.repo.protection(ref.name) if not rules.classic)
    return [{"type": kind} for rules in protections for kind, _ in ruleset(ref.repo, rules)]


def git_actor(commit, signature):
    user = account_of(commit.repo, signature)
    return {"name": signature.name, "email": signature.email, "date": signature.at, "user": user}


def signature(commit, request):
    signed = {"__typename": "GpgSignature", "isValid": True, "state": "valid"}
    return signed if commit.sha in commit.repo.verified else None


fields(
    "Ref",
    id="node_id",
    name="name",
    prefix="prefix",
    target="target",
    repository="repo",
    refUpdateRule=update_rule,
    rules=rules_of,
)
fields(
    "Commit",
    id=lambda commit, _: object_id(commit.repo, commit.sha),
    oid="sha",
    abbreviatedOid=lambda commit, _: commit.sha[:7],
    url=lambda commit, _: f"{commit.repo.url}/commit/{commit.sha}",
    repository="repo",
    message="message",
    messageHeadline=lambda commit, _: commit.message.partition("\n")[0],
    messageBody=lambda commit, _: commit.message.partition("\n")[2].strip(),
    authoredDate="author.at",
    committedDate="committer.at",
    author=lambda commit, _: git_actor(commit, commit.author),
    authors=lambda commit, _: [git_actor(commit, commit.author)],
    committer=lambda commit, _: git_actor(commit, commit.committer),
    signature=signature,
    tree=lambda commit, _: {"oid": commit.tree},
    parents=lambda commit, _: [commit.repo.bare.commit(sha) for sha in commit.parents],
    statusCheckRollup=rollup,
    checkSuites=lambda commit, _: list(commit.repo.suites.get(commit.sha, {}).values()),
)
fields(
    "CheckRun",
    id="node_id",
    databaseId="id",
    name="name",
    status="status",
    conclusion="conclusion",
    startedAt="started_at",
    completedAt="completed_at",
    title="title",
    summary="summary",
    text="text",
    url="url",
    permalink="url",
    detailsUrl="details_url",
    externalId="external_id",
    checkSuite="suite",
    isRequired=is_required,
    annotations=annotations,
)
fields(
    "CheckSuite",
    id="node_id",
    databaseId="id",
    app="app",
    status="status",
    conclusion="conclusion",
    checkRuns="latest",
    workflowRun=workflow_run,
)
fields(
    "StatusContext",
    id="node_id",
    context="name",
    state="state",
    description="description",
    targetUrl="target_url",
    createdAt="created_at",
    creator="creator",
    isRequired=is_required,
)
