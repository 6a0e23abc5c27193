"""Finds the repository's pull request template, for the agent's prompt."""

import re

from dispatch.runner.git.cache import cached, cached_text
from dispatch.runner.git.mirror import GitMirror
from frontier.rules.markdown import fenced

FOLDERS = (".github/", "", "docs/")
"""In the order in which GitHub looks."""
TEMPLATE = re.compile(r"(\.github/|docs/|)pull_request_template(\.md|\.txt)?", re.IGNORECASE)
LONGEST_TEMPLATE = 16_000


async def pull_request_template(mirror: GitMirror, commit: str) -> str:
    """What to tell the agent of the template at this commit. Empty if there is none."""
    listed = await cached_text(mirror, "ls-tree -z", commit, paths=tuple(folder or "." for folder in FOLDERS))
    found = []
    for entry in listed.split("\0")[:-1]:
        details, _, path = entry.partition("\t")
        if name := TEMPLATE.fullmatch(path):
            mode, _, sha = details.split()
            found.append((not mode.startswith("100"), FOLDERS.index(name[1].lower()), path, sha))
    if not found:
        return ""
    is_folder_or_link, _, path, sha = min(found)
    if is_folder_or_link or int(await cached(mirror, "cat-file -s", sha)) > LONGEST_TEMPLATE:
        return f"Write the description after the repository's pull request template. See {path}."
    text = (await cached(mirror, "cat-file blob", sha)).decode("utf-8-sig", errors="replace")
    lead = "Write the description after the repository's pull request template. Tick only what is true."
    return f"{lead}\n\n{fenced(text.replace(chr(13), ''))}" if text.strip() else ""
