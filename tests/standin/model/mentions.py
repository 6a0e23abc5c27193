"""Which Issues a text refers to, and which of them it would close."""

import re

UNREAD = re.compile(r"<!--.*?(?:-->|\Z)|^(`{3,}|~{3,}).*?(?:^\1|\Z)|`[^`\n]*`", re.DOTALL | re.MULTILINE)
REFERENCE = re.compile(
    r"(?P<closes>\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+)?(?<![\w/.&-])"
    r"(?:(?P<repo>[\w-]{1,39}/[\w.-]{1,100})?#|GH-|https?://[^/\s]+/(?P<linked>[\w-]+/[\w.-]+)/(?:issues|pull)/)"
    r"(?P<number>\d{1,9})\b",
    re.IGNORECASE,
)


def mentioned(repo, text):
    """Each Issue that the text names, with whether a closing keyword comes before it."""
    issues = {}
    for match in REFERENCE.finditer(UNREAD.sub(" ", text or "")):
        name = match["repo"] or match["linked"]
        home = repo.github.repo_or_none(name) if name else repo
        issue = home and home.numbered.get(int(match["number"]))
        if issue and not issue.gone:
            issues[issue] = issues.get(issue, False) or bool(match["closes"])
    return issues


def closed_by(repo, text):
    return [issue for issue, closes in mentioned(repo, text).items() if closes and not issue.is_pull]
