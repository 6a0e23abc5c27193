"""Takes an agent's own "Fixes #1" out of its description, which Hostler opens with such a line. Pure."""

import re

from frontier.rules.refs import Ref
from frontier.rules.syntax import parse


def without_closing(text: str, issue: Ref) -> str:
    """Without each line, or last sentence of a line, that says only that this Issue is closed. Code stays."""
    project = re.escape(issue.project)
    name = rf"(?:(?:{project})?#|gh-|https?://[^\s/]++/{project}/issues/){issue.number}"
    closes = rf"[*_]{{0,2}}(?:clos(?:e[sd]?)|fix(?:e[sd])?|resolve[sd]?)[*_: ]++(?:issue )?{name}[*_.]*+"
    closing = re.compile(
        rf"(?:^ *+(?:[-*+] )?|(?<=[.!]) ++){closes}(?:[ ,;/]++{closes}){{0,3}}\s*+$", re.IGNORECASE
    )
    if not re.search(name, text, re.IGNORECASE):
        return text
    document, kept, is_dropping = parse(text), list[str](), False
    code = {place for block in document.blocks if block.kind == "code" for place in block.lines}
    for place, line in enumerate(document.lines):
        rest = line if place in code else closing.sub("", line)
        is_spare_gap = is_dropping and not line.strip() and not (kept and kept[-1].strip())
        if not (is_dropping := is_spare_gap or (rest != line and not rest)):
            kept.append(rest)
    return "\n".join(kept)
