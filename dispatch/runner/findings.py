"""The inspection's findings in words: for the agent, which may mend them, and for people. No I/O."""

from collections.abc import Sequence
from typing import NamedTuple

from dispatch.runner.notes import joined, listed
from dispatch.runner.spec import FindingKind, InspectionFinding


class Wording(NamedTuple):
    what: str
    remedy: str


BRING_IN = "If that work belongs to the task, bring it into the checkout's files. If not, {}."
WORDINGS: dict[FindingKind, Wording] = {
    "stash": Wording("The stash {name} holds changes to {paths}", BRING_IN.format("drop the stash")),
    "branch": Wording("The branch {name} holds changes to {paths}", BRING_IN.format("delete the branch")),
    "tag": Wording("The tag {name} holds changes to {paths}", BRING_IN.format("delete the tag")),
    "detached": Wording(
        "The detached commit {name} holds changes to {paths}",
        BRING_IN.format("run `git reflog expire --expire=now HEAD`"),
    ),
    "worktree": Wording(
        "The worktree {name} holds changes to {paths}", BRING_IN.format("remove the worktree and its branch")
    ),
    "submodule": Wording(
        "The submodule {name} has edits in {paths}",
        "A submodule is another repository, and nothing is pushed to it. Do without the edits if you can.",
    ),
    "ignored": Wording(
        "Git ignores the new files {paths}",
        "Add each one that the task needs with `git add -f`, or correct `.gitignore`. Delete the others.",
    ),
    "made_by_setup": Wording(
        "The Project's `setup` made {paths}, and edits there are not committed",
        "Change what they are made from, and put them back as they were. "
        "If one belongs in the repository, add it with `git add -f`.",
    ),
    "nested": Wording(
        "{name} is a git repository inside this one",
        "If its files belong to the task, delete its `.git` and `git rm --cached` it. If not, delete it.",
    ),
    "too_large": Wording(
        "GitHub takes no file of over 100 MB, such as {paths}", "Delete it, make it smaller, or ignore it."
    ),
    "lfs": Wording(
        "The repository keeps {paths} in Git LFS, to which Hostler cannot upload",
        "Do without the change if you can. Do not edit `.gitattributes` to get round this.",
    ),
    "workflow": Wording(
        "The App may not push workflow files, such as {paths}",
        "If the task needs that change, leave it as it is: a person gets it as a patch. "
        "See that the rest works without it. If the task does not need it, undo it.",
    ),
    "dropped": Wording(
        "The content of {paths} comes from commits that the target branch has dropped",
        "It may have been purged for a reason, so it is never pushed. Do without it.",
    ),
    "hook": Wording("The repository's {name} hook fails", "Mend the cause, and leave the hook as it is."),
}


def described(finding: InspectionFinding, name: str, paths: str) -> str:
    """One sentence, less its full stop, with the name and the paths as the caller quotes them."""
    return WORDINGS[finding.kind].what.format(name=name, paths=paths)


def for_agent(findings: Sequence[InspectionFinding], marked: Sequence[str], scratch: Sequence[str]) -> str:
    markers = (
        f"- Conflict markers are left in {listed(marked)}. Keep what both sides meant, and remove them. "
        "If they are meant as text, give the file a `conflict-marker-size` in `.gitattributes`."
    )
    leftovers = (
        f"These new files look like leftovers: {listed(scratch)}. "
        "Delete them, and any others that the task does not need. Those that you keep are committed."
    )
    lines = (
        joined(
            f"- {described(each, each.name, listed(each.paths))}. {WORDINGS[each.kind].remedy}",
            each.output if each.kind == "hook" else "",
            "A line `Commit: ` and a message, first in your reply, renames the commit."
            * (each.name == "commit-msg"),
        )
        for each in findings
    )
    return joined(
        "The commit is made from the checkout's files. Before it is delivered, see to this:",
        markers if marked else "",
        *lines,
        "Whatever remains is left out, and a person is told." if findings or marked else "",
        leftovers if scratch else "",
        "Then give your final message again.",
    )
