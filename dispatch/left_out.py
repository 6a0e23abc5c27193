"""Tells people what the inspection left out of a commit, and where it is kept. No I/O."""

from collections.abc import Sequence
from hashlib import sha256

from dispatch.runner.findings import described
from dispatch.runner.spec import InspectionFinding
from dispatch.wording import code, rescue_ref
from frontier.rules.markdown import fenced
from frontier.rules.refs import Ref
from frontier.wording import first_few

MOST_PATHS = 8
HOOK_OUTPUT = 2000
ROOM_FOR_PATCHES = 36_000
LONGEST_LIST = 6_000
ENCODED = (
    "The patch is encoded, since a comment would lose characters such as its line ends. "
    "Read what it changes with `git diff` before you push it. "
)


def rescue_name(ref: Ref, finding: InspectionFinding) -> str:
    assert finding.kept
    return f"issue-{ref.number}-{finding.kind.replace('_', '-')}-{finding.kept[:7]}"


def comment_key(findings: Sequence[InspectionFinding]) -> str:
    """The same while the same work is left out, whatever a hook prints each time."""
    named = sorted(f"{each.key} {each.kept}" for each in findings)
    return f"left-out-{sha256(str(named).encode()).hexdigest()[:16]}"


def notice(ref: Ref, findings: Sequence[InspectionFinding]) -> str:
    """Empty if there is no finding."""
    parts, patch_room, room = [], ROOM_FOR_PATCHES, LONGEST_LIST
    for number, finding in enumerate(findings):
        if room < 0:
            parts.append(f"There are {len(findings) - number} more. `hostler task logs {ref}` names them.")
            break
        paths = first_few([code(path) for path in finding.paths], MOST_PATHS)
        parts.append(f"{described(finding, code(finding.name), paths)}.")
        if finding.kind == "workflow" and 0 < len(finding.output) <= patch_room:
            patch_room -= len(finding.output)
            lead = ENCODED if "\nGIT binary patch\n" in finding.output else ""
            parts.append(f"{lead}To add the change, give this to `git apply`:\n\n{_patch(finding.output)}")
        else:
            parts.append(_whereabouts(ref, finding))
            room -= len(parts[-1])
        room -= len(parts[-2])
    return "\n\n".join(parts)


def _whereabouts(ref: Ref, finding: InspectionFinding) -> str:
    if finding.kind == "hook":
        return fenced(finding.output[-HOOK_OUTPUT:])
    if not finding.kept:
        return "It is only in the agent's checkout."
    kept = rescue_ref(rescue_name(ref, finding))
    if finding.kind == "workflow":
        return f"The patch is too long to show. The server's mirror of the repository has it as `{kept}`."
    return f"This brings it in:\n\n{fenced(f'git fetch origin {kept} && git cherry-pick FETCH_HEAD')}"


def _patch(text: str) -> str:
    """A patch may end in a line that is blank or all but blank, so its end is kept as it is."""
    fence = fenced(text).partition("\n")[0]
    return f"{fence}diff\n{text}{fence}"
