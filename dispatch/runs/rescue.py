"""Makes unpushed work fit for a rescue ref: without any commit that its target branch has dropped."""

from collections.abc import Sequence

from dispatch.runner.git.lineage import Footing, Lineage
from dispatch.runner.git.mirror import GitMirror
from dispatch.runner.notes import listed
from dispatch.store.records import Run


async def pushable(mirror: GitMirror, head: str, runs: Sequence[Run], author: tuple[str, str]) -> str:
    """`runs` are the Issue's, oldest first. The mirror must have been fetched just now."""
    target = runs[-1].base_branch if runs else ""
    if not target or not (tip := await mirror.resolve(f"refs/heads/{target}")):
        return head
    footing = Footing(
        "rescued", None, target, tip, (), author, False, runs[-1].number, "Keep the agent's work"
    )
    lineage = Lineage(footing, mirror, (run.base for run in runs if run.base_branch == target))
    moved = await lineage.move_off_dropped(head, hide_conflicts=True)
    if not moved.conflicts:
        return moved.head
    note = (
        f"Leave out changes that build on commits which {target} has dropped\n\n"
        f"They are to {listed(moved.conflicts)}. The server's mirror has them under this ref's name."
    )
    return await lineage.writer.commit(moved.head, [moved.head], note)
