"""The helper's commands. It answers each line of JSON on stdin with a line on stdout.

Hostler trusts neither the answer nor the packs that come with it.
"""

import json
import mmap
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from . import aside, clutter
from .checkout import GIT_DIR, AgentsCheckout, delete
from .notebook import digest
from .repository import ABSENT, GITLINK, LocalRepository, create, nul_joined
from .staging import Staging, changed_in_submodule, pointers_of


def disown(checkout: AgentsCheckout) -> None:
    """Keep what `setup` or a service has just made or changed out of every commit."""
    notebook, git = checkout.notebook, checkout.private
    checkout.open(checkout.anchor)
    saved, known = notebook.read("saved"), notebook.made()
    agents = set(saved.get("left_out", ()))
    untracked = [path for top in git.untracked() for path in _made_in(top, known | agents)]
    notebook.add_made(untracked)
    # Files that a service writes as it runs are nobody's edits.
    fresh = (
        [] if checkout.request["by_service"] else [path for path in untracked if clutter.is_editable(path)]
    )
    editable = {*notebook.read("editable"), *fresh} - agents
    notebook.write("editable", notebook.read("editable") | {path: digest(path) for path in editable})
    notebook.write("patched", {path: digest(path) for path in git.modified() if path not in agents})
    if Path(".gitmodules").exists():
        fetched = (path for path in pointers_of(git) if os.path.lexists(Path(path, ".git")))
        changed = (file for path in fetched for file in changed_in_submodule(path) if file not in agents)
        notebook.write("submodules", {file: digest(file) for file in changed})
    if not saved:
        if not notebook.read("setup"):
            checkout.note_setup()
        checkout.point_at(checkout.anchor)


def _made_in(path: str, known: set[str]) -> Iterator[str]:
    """An agent may well add to a small new folder, so only caches, repositories and large ones go whole."""
    if path in known or Path(path).absolute() in aside.worktrees():
        return
    is_whole = not path.endswith("/") or clutter.is_cache(path) or os.path.lexists(Path(path, ".git"))
    if is_whole or next(islice(clutter.files_in(path), clutter.MANY_FILES, None), None):
        yield path
    else:
        yield from (each for child in clutter.children(path) for each in _made_in(child, known))


def uninstall(checkout: AgentsCheckout) -> None:
    """Delete what `setup` made, but for the files that are tracked by now or were left out as work."""
    checkout.open(checkout.anchor)
    made, worktrees = checkout.notebook.made(), (f"{os.path.relpath(each)}/" for each in aside.worktrees())
    spared = {*checkout.notebook.read("saved").get("left_out", ()), *worktrees}
    for path in checkout.private.paths("ls-files", "--others", "--directory"):
        _delete_made(path, made, spared)


def _delete_made(path: str, made: set[str], spared: set[str]) -> None:
    if clutter.is_under(path, spared):
        return
    holds_work = any(clutter.is_under(each, [path]) for each in spared)
    if not holds_work and (clutter.is_under(path, made) or clutter.is_cache(path)):
        delete(Path(path))
    elif path.endswith("/") and not os.path.lexists(Path(path, ".git")):
        for child in clutter.children(path):
            _delete_made(child, made, spared)
        with suppress(OSError):
            Path(path).rmdir()


def hooks(checkout: AgentsCheckout) -> dict[str, str]:
    return checkout.hooks()


def refresh(checkout: AgentsCheckout) -> None:
    """Cache the times of unchanged files, so that `save` need not read them. The agent may be at work."""
    checkout.open(checkout.anchor)
    checkout.private.run("update-index", "-q", "--refresh")
    checkout.notebook.write("refreshed", checkout.index_stamp(checkout.anchor))


def save(checkout: AgentsCheckout) -> dict[str, Any]:
    """Inspect the checkout. Pack the tree to commit, and apart from it the work that is left out."""
    try:
        return _save(checkout)
    except OSError:
        checkout.mend()
        return _save(checkout)


def _save(checkout: AgentsCheckout) -> dict[str, Any]:
    git, anchor = checkout.private, checkout.anchor
    if not checkout.is_sound():
        checkout.mend()
    checkout.open(anchor)
    with ThreadPoolExecutor() as pool:
        head = pool.submit(checkout.agents.ask, "rev-parse", "-q", "--verify", "HEAD^{commit}")
        tips = pool.submit(aside.tips, checkout)
        found = Staging(checkout, aside.worktrees()).run()
        tree = git.git("write-tree")
    checkout.notebook.write(
        "saved", {"tree": tree, "left_out": [path for each in found for path in each.paths]}
    )
    carrier, heads = anchor, [head.result()]
    if tree != checkout.request["anchor_tree"]:
        carrier = git.commit(tree, anchor)
        _pack(git, checkout.folder / "pack", f"{carrier}\n^{anchor}\n", "--revs")
    left = aside.LeftAside(checkout, tree)
    found += left.find(heads[0], tips.result())
    if blobs := {change.sha for each in found for change in each.work if change.mode != ABSENT}:
        _pack(left.git, checkout.folder / "left-out-pack", "".join(f"{sha}\n" for sha in blobs))
    if (GIT_DIR / "MERGE_HEAD").is_file():
        heads += (GIT_DIR / "MERGE_HEAD").read_text().split()
    return {
        "commit": carrier,
        "tree": tree,
        "found": [each._asdict() | {"work": [change[:3] for change in each.work]} for each in found],
        "built_on": [sha for each in heads if each for sha in left.built_on(each)],
        "hooks": checkout.hooks(),
    }


def _pack(git: LocalRepository, file: Path, objects: str, *options: str) -> None:
    name = git.git("pack-objects", "-q", "--delta-base-offset", *options, str(file), stdin=objects)
    delete(file)
    Path(f"{file}-{name}.pack").rename(file)
    for rest in file.parent.glob(f"{file.name}-{name}.*"):
        rest.unlink()


def stage_for_hooks(checkout: AgentsCheckout) -> dict[str, str]:
    """Make a throwaway repository in which the anchor is staged but not committed. Returns its variables."""
    request, folder = checkout.request, checkout.folder / "hook-git"
    delete(folder)
    config = checkout.notebook.read("setup").get("config", "") + request["config"]
    create(folder, f"ref: {checkout.branch}", config, [request["objects"]])
    checkout.open(checkout.anchor)
    shutil.copy2(checkout.index, folder / "index")
    base = f"refs/remotes/origin/{request['base_branch']}"
    refs = f"update {checkout.branch} {request['parent']}\nupdate {base} {request['base']}\n"
    LocalRepository(folder, Path()).git("update-ref", "--stdin", stdin=refs)
    (folder / "COMMIT_EDITMSG").write_text(request["message"], encoding="utf-8")
    return {"GIT_DIR": str(folder), "GIT_WORK_TREE": str(Path.cwd()), "GIT_EDITOR": ":"}


def move(checkout: AgentsCheckout) -> list[str]:
    """Bring the files and the agent's git to the target. Returns the left-out files that had to give way."""
    git, notebook, target = checkout.private, checkout.notebook, checkout.request["target"]
    saved = notebook.read("saved")
    left_out = set(saved.get("left_out", ()))
    checkout.open(target)
    moved = {each.path for each in git.changes("diff-tree", checkout.anchor, target)}
    for each in git.changes("diff-tree", "--diff-filter=D", saved.get("tree", checkout.anchor), target):
        if each.path in moved or each.path not in left_out:
            _delete_file(each.path, is_submodule=each.was == GITLINK)
    # Where the target changes a file that `setup` patched, or that was left out, the target wins.
    _check_out(checkout, (notebook.patched() | left_out) - moved)
    head = checkout.agents.ask("rev-parse", "-q", "--verify", "HEAD^{commit}")
    accounted = filter(None, (head, *(tip.commit for tip in aside.tips(checkout))))
    notebook.write("accounted", notebook.read("accounted") | dict.fromkeys(accounted))
    checkout.point_at(target)
    if Path(".gitmodules").exists():
        checkout.agents.run("submodule", "update", "--no-fetch", "--checkout", "--recursive")
    if saved:
        notebook.write("saved", {"left_out": sorted(left_out - moved)})
    return sorted(left_out & moved)


def _delete_file(path: str, *, is_submodule: bool) -> None:
    file = Path(path)
    if any(each.is_symlink() for each in file.parents) or (
        file.is_dir() and not file.is_symlink() and not is_submodule
    ):
        return
    delete(file)
    with suppress(OSError):
        os.removedirs(file.parent)


def _check_out(checkout: AgentsCheckout, spared: set[str]) -> None:
    if stale := [path for path in checkout.private.modified() if path not in spared]:
        checkout.private.git("checkout-index", "-f", "-u", "-z", "--stdin", stdin=nul_joined(stale))


def sweep(checkout: AgentsCheckout) -> None:
    """Undo what a service, `setup` or a move left half done. The agent's work was saved before."""
    git, notebook = checkout.private, checkout.notebook
    checkout.open(checkout.anchor)
    left_out = set(notebook.read("saved").get("left_out", ()))
    _check_out(checkout, notebook.patched() | left_out)
    spared = notebook.made() | left_out
    others = git.paths(
        "ls-files", "--others", "--exclude-standard", f"--exclude-from={checkout.folder}/exclude"
    )
    for path in others:
        if not path.endswith("/") and not clutter.is_under(path, spared):
            _delete_file(path, is_submodule=False)
    if not checkout.is_sound():
        checkout.mend()


def wipe(checkout: AgentsCheckout) -> None:
    """Overwrite secrets in place, at their own length so that binary files stay sound."""
    secrets = [secret.encode() for secret in checkout.request["secrets"]]
    walks = (os.walk(folder) for folder in checkout.request["folders"])
    for file in (Path(parent, name) for walk in walks for parent, _, names in walk for name in names):
        if file.is_symlink() or not file.is_file() or not file.stat().st_size:
            continue
        with file.open("rb") as handle, mmap.mmap(handle.fileno(), 0, prot=mmap.PROT_READ) as content:
            found = [match.span() for s in secrets for match in re.finditer(re.escape(s), content)]
        if found:
            file.chmod(file.stat().st_mode | 0o200)
            with file.open("r+b") as target:
                for start, end in found:
                    os.pwrite(target.fileno(), b"x" * (end - start), start)


COMMANDS = {
    each.__name__: each
    for each in (disown, uninstall, refresh, save, hooks, stage_for_hooks, move, sweep, wipe)
}


def main() -> None:
    folder = Path.cwd()
    try:
        for request in map(json.loads, sys.stdin):
            os.chdir(folder)  # an agent with no sandbox may have replaced the folder meanwhile
            print(json.dumps(COMMANDS[request["do"]](AgentsCheckout(request))))
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(str(error))
