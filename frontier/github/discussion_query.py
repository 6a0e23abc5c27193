"""The text of the GraphQL queries that read what people wrote."""

WHO = "{ __typename login }"
POST = f"id fullDatabaseId createdAt body author {WHO} editor {WHO}"
PAGE = "pageInfo { hasPreviousPage startCursor }"
COMMENTS = f"{{ {PAGE} nodes {{ {POST} }} }}"
REVIEWS = f"{{ {PAGE} nodes {{ {POST} state commit {{ oid }} }} }}"
THREADS = f"""{{ {PAGE} nodes {{
  path line originalLine isResolved
  comments(last: 100) {{
    nodes {{ {POST} diffHunk replyTo {{ fullDatabaseId }} pullRequestReview {{ fullDatabaseId }} }}
  }}
}} }}"""
HEADING = f"""
id number title closed createdAt author {WHO} repository {{ nameWithOwner isPrivate }}
renames: timelineItems(last: 20, itemTypes: [RENAMED_TITLE_EVENT]) {{
  nodes {{ ... on RenamedTitleEvent {{ createdAt actor {WHO} previousTitle currentTitle }} }}
}}"""
PROVENANCE = f"""
userContentEdits(first: 100) {{ nodes {{ editedAt editor {WHO} }} }}
labellings: timelineItems(last: 50, itemTypes: [LABELED_EVENT]) {{
  nodes {{ ... on LabeledEvent {{ createdAt actor {WHO} label {{ name }} }} }}
}}"""


def _document(variables: str, selection: str) -> str:
    head = f"query($owner: String!, $name: String!, {variables})"
    return f"{head} {{ repository(owner: $owner, name: $name) {{ {selection} }} }}"


def _earlier(holder: str, connection: str, fields: str, size: int = 100) -> str:
    page = f"page: {connection}(last: {size}, before: $before) {fields}"
    return _document("$number: Int!, $before: String!", f"holder: {holder}(number: $number) {{ {page} }}")


def issues(count: int, *, bodies: bool) -> str:
    """Build the query for so many Issues. Variables and aliases are `issue0`, `issue1` and so on."""
    fields = f"{{ ... on Issue {{ {HEADING} {PROVENANCE} {'body' * bodies} }} }}"
    aliases = [f"issue{n}" for n in range(count)]
    return _document(
        ", ".join(f"${alias}: Int!" for alias in aliases),
        "\n".join(f"{alias}: issueOrPullRequest(number: ${alias}) {fields}" for alias in aliases),
    )


DISCUSSION = _document(
    "$number: Int!, $pull: Int!, $hasPull: Boolean!",
    f"""
issue(number: $number) {{
  {HEADING} body
  userContentEdits(first: 20) {{ nodes {{ editedAt diff editor {WHO} }} }}
  comments(last: 100) {COMMENTS}
}}
pullRequest(number: $pull) @include(if: $hasPull) {{
  createdAt headRefOid
  comments(last: 100) {COMMENTS}
  reviews(last: 100) {REVIEWS}
  reviewThreads(last: 30) {THREADS}
}}""",
)
PLAN = _document(
    "$number: Int!",
    f"""
issue(number: $number) {{
  {HEADING} {PROVENANCE} body
  comments(last: 100) {COMMENTS}
  subIssues(first: 100) {{ nodes {{ {HEADING} {PROVENANCE} }} }}
}}""",
)
EARLIER_COMMENTS = _earlier("issue", "comments", COMMENTS)
EARLIER_OF_A_PULL = {
    "comments": _earlier("pullRequest", "comments", COMMENTS),
    "reviews": _earlier("pullRequest", "reviews", REVIEWS),
    "reviewThreads": _earlier("pullRequest", "reviewThreads", THREADS, 30),
}
RENDERED = """
query($owner: String!, $name: String!, $ids: [ID!]!) {
  repository(owner: $owner, name: $name) { nameWithOwner }
  nodes(ids: $ids) { ... on Comment { bodyHTML } }
}"""
