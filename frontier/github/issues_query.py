"""The text of the GraphQL queries that read Issues."""

from functools import lru_cache

FRAGMENTS = {
    "Name": "fragment Name on Issue { number repository { nameWithOwner } }",
    "Who": "fragment Who on Actor { __typename login }",
    "Seen": """
fragment Seen on Issue {
  number title closed stateReason
  repository { nameWithOwner isPrivate }
  duplicateOf { ...Name }
  parent { ...Name }
}""",
    "SeenPull": """
fragment SeenPull on PullRequest { number title closed merged repository { nameWithOwner isPrivate } }""",
    "Delivery": """
fragment Delivery on IssueOrPullRequest {
  ... on Issue {
    closers: closedByPullRequestsReferences(first: 10, includeClosedPrs: true) { nodes { ...SeenPull body } }
  }
  ... on PullRequest { body }
}""",
    "Events": """
fragment Events on IssueTimelineItemsConnection {
  pageInfo { hasPreviousPage startCursor }
  nodes {
    __typename
    ... on LabeledEvent { createdAt actor { ...Who } label { name } }
    ... on UnlabeledEvent { createdAt actor { ...Who } label { name } }
    ... on RenamedTitleEvent { createdAt actor { ...Who } }
    ... on ClosedEvent { createdAt }
    ... on ReopenedEvent { createdAt }
  }
}""",
    "Said": """
fragment Said on IssueCommentConnection {
  pageInfo { hasPreviousPage startCursor }
  nodes { fullDatabaseId createdAt body author { ...Who } editor { ...Who } }
}""",
    "Mentions": """
fragment Mentions on IssueTimelineItemsConnection {
  pageInfo { hasPreviousPage startCursor }
  nodes {
    ... on CrossReferencedEvent {
      createdAt source { ... on Issue { ...Name closed body author { ...Who } } }
    }
  }
}""",
    "Mentioned": """
fragment Mentioned on Issue {
  mentions: timelineItems(last: 50, itemTypes: [CROSS_REFERENCED_EVENT]) { ...Mentions }
}""",
    "Full": """
fragment Full on Issue {
  createdAt body
  author { ...Who }
  labels(first: 100) { nodes { name } }
  assignees(first: 10) { nodes { login } }
  issueDependenciesSummary { totalBlockedBy }
  blockedBy(first: 50) { nodes { ...Seen } }
  subIssuesSummary { total }
  subIssues(first: 100) { nodes { ...Seen } }
  closedByPullRequestsReferences(first: 20) { nodes { ...SeenPull author { ...Who } } }
  userContentEdits(first: 100) { nodes { editedAt editor { ...Who } } }
  speakers: comments(last: 100) { totalCount nodes { author { ...Who } } }
  timelineItems(last: 100, itemTypes: KINDS) { ...Events }
}""",
}
KINDS = "[LABELED_EVENT, UNLABELED_EVENT, RENAMED_TITLE_EVENT, CLOSED_EVENT, REOPENED_EVENT]"
RUN_VARIABLES = (
    ", $branch: String!, $branchName: String!, $inBranch: String!, $settings: String!"
    ", $base: String!, $hasBase: Boolean!, $target: String!, $hasTarget: Boolean!"
)
FOR_A_RUN = """
defaultBranchRef { name target { oid } }
branch: ref(qualifiedName: $branch) { target { oid } }
own: pullRequests(headRefName: $branchName, states: [OPEN], first: 20) { nodes { isCrossRepository } }
inBranch: refs(refPrefix: $inBranch, first: 1) { nodes { name } }
base: ref(qualifiedName: $base) @include(if: $hasBase) { target { oid } }
target: ref(qualifiedName: $target) @include(if: $hasTarget) { target { oid } }
settings: object(expression: $settings) { oid }
talk: issueOrPullRequest(number: $full0) { ... on Issue { comments(last: 100) { ...Said } } }
"""


def _document(variables: str, selection: str) -> str:
    """Build a query with only the fragments that it uses, since GitHub refuses unused ones."""
    text = (
        f"query($owner: String!, $name: String!{variables}) {{\n"
        f"repository(owner: $owner, name: $name) {{ nameWithOwner\n{selection}\n}} }}"
    )
    for name, fragment in reversed(FRAGMENTS.items()):
        if f"...{name} " in text:
            text += "\n" + fragment
    return text.replace("KINDS", KINDS)


@lru_cache(maxsize=64)
def issues(in_full: int, in_summary: int, *, related: bool, for_a_run: bool, folders: int = 0) -> str:
    """Build the query for so many Issues. Variables and aliases are `full0`, ... and `summary0`, ...

    `folder0`, ... ask whether a branch has the name of one of the folders in the Run's branch's name.
    """
    full, summary = "...Seen ...SeenPull ...Full", "...Seen ...SeenPull"
    if related:
        full, summary = f"{full} ...Mentioned", f"{summary} ...Delivery"
    fields = {f"full{n}": full for n in range(in_full)}
    fields |= {f"summary{n}": summary for n in range(in_summary)}
    lines = [
        f"{alias}: issueOrPullRequest(number: ${alias}) {{ {wanted} }}" for alias, wanted in fields.items()
    ]
    variables = "".join(f", ${alias}: Int!" for alias in fields)
    if for_a_run:
        variables += "".join(f", $folder{n}: String!" for n in range(folders))
        lines += [f"folder{n}: ref(qualifiedName: $folder{n}) {{ name }}" for n in range(folders)]
        return _document(variables + RUN_VARIABLES, "\n".join(lines) + FOR_A_RUN)
    return _document(variables, "\n".join(lines))


def _earlier(connection: str) -> str:
    return _document(", $number: Int!, $before: String!", f"issue(number: $number) {{ page: {connection} }}")


EARLIER_EVENTS = _earlier("timelineItems(last: 100, before: $before, itemTypes: KINDS) { ...Events }")
EARLIER_COMMENTS = _earlier("comments(last: 100, before: $before) { ...Said }")
EARLIER_MENTIONS = _earlier(
    "timelineItems(last: 100, before: $before, itemTypes: [CROSS_REFERENCED_EVENT]) { ...Mentions }"
)
REVISIONS = f"""
query($owner: String!, $name: String!, $ids: [ID!]!) {{
  repository(owner: $owner, name: $name) {{ nameWithOwner }}
  nodes(ids: $ids) {{
    ... on IssueComment {{ body userContentEdits(first: 100) {{ nodes {{ diff editor {{ ...Who }} }} }} }}
  }}
}}
{FRAGMENTS["Who"]}"""
