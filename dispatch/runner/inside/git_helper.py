"""Does Hostler's git work in a checkout that an agent has touched, and so runs only in the sandbox.

Reads one JSON request on stdin and answers on stdout. Hostler trusts neither the answer nor the pack.
"""

import hashlib
import json
import mmap
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
GIT_DIR = Path(".git")
CACHES = {"node_modules", "__pycache__"}
CACHE_SIGNS = ("pyvenv.cfg", "CACHEDIR.TAG")
MANY_FILES = 100
GIT_DEADLINE = 300
OVERRIDES = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.bare=false",
    "commit.gpgSign=false",
    "merge.verifySignatures=false",
    "submodule.recurse=false",
    "gc.auto=0",
    "maintenance.auto=false",
)


def digest(path: str) -> str:
    file = Path(path)
    if file.is_symlink() or not file.is_file():
        return str(file.readlink()) if file.is_symlink() else ""
    with file.open("rb") as content:
        return f"{hashlib.file_digest(content, 'sha256').hexdigest()} {os.access(file, os.X_OK)}"


def files_under(folder: Path, skip: str = "") -> Iterator[Path]:
    for parent, folders, files in os.walk(folder):
        links = [name for name in folders if Path(parent, name).is_symlink()]
        folders[:] = [name for name in folders if name != skip]
        yield from (Path(parent, name) for name in files + links if name != skip)


def nul_joined(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


class GitHelper:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.notes = Path(request["notes"])
        self.anchor: str = request["anchor"]
        """The last commit that Hostler has. What is handed over always descends from it."""
        self.branch = f"refs/heads/{request['branch']}"

    def run(self, *args: str, stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        settings = (*OVERRIDES, f"core.excludesFile={self.notes / 'exclude'}")
        command = ["git", "--git-dir=.git", "--work-tree=.", *(f for s in settings for f in ("-c", s)), *args]
        return subprocess.run(command, input=os.fsencode(stdin), capture_output=True, timeout=GIT_DEADLINE)

    def git(self, *args: str, stdin: str = "") -> str:
        done = self.run(*args, stdin=stdin)
        if done.returncode:
            raise OSError(f"git {args[0]} failed: {done.stderr.decode(errors='replace').strip()[-1000:]}")
        return os.fsdecode(done.stdout).removesuffix("\n")

    def paths(self, command: str, *args: str) -> list[str]:
        return list(dict.fromkeys(self.git(command, "-z", *args).split("\0")[:-1]))

    def on_paths(self, paths: Iterable[str], *args: str) -> None:
        if listed := nul_joined(paths):
            self.git(
                "--literal-pathspecs", *args, "--pathspec-from-file=-", "--pathspec-file-nul", stdin=listed
            )

    def resolve(self, name: str) -> str:
        return self.run("rev-parse", "-q", "--verify", f"{name}^{{commit}}").stdout.decode().strip()

    def contains(self, head: str, commit: str) -> bool:
        return head == commit or not self.run("merge-base", "--is-ancestor", commit, head).returncode

    def untracked(self, *options: str) -> list[str]:
        return self.paths("ls-files", "--others", "--exclude-standard", *options)

    def modified(self) -> list[str]:
        """Submodules aside: a stale one would undo a change of its pointer."""
        return self.paths("diff", "--name-only", "--no-renames", "--ignore-submodules=all")

    def patched(self) -> set[str]:
        """Tracked files that are still as `setup` or a service left them."""
        try:
            noted = json.loads((self.notes / "patched").read_bytes())
        except (OSError, ValueError):
            return set()
        return {path for path, was in noted.items() if digest(path) == was}

    def disown(self) -> None:
        """Keep what is now uncommitted out of every commit."""
        self.rewind()
        files = self.untracked()
        sizes = Counter(f"{folder}/" for path in files for folder in Path(path).parents)
        # An agent may well add to a small new folder, so only caches and large ones go whole.
        folders = tuple(
            path
            for path in self.untracked("--directory")
            if sizes[path] > MANY_FILES
            or Path(path).name in CACHES
            or any(Path(path, sign).exists() for sign in CACHE_SIGNS)
        )
        made = (*folders, *(path for path in files if not path.startswith(folders)))
        patterns = (re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in made)
        with (self.notes / "exclude").open("ab") as exclude:
            exclude.writelines(os.fsencode(f"/{pattern}\n") for pattern in patterns)
        (self.notes / "patched").write_text(json.dumps({path: digest(path) for path in self.modified()}))

    def restore(self) -> None:
        self.unlock()
        self.rewind()
        self.on_paths(set(self.modified()) - self.patched(), "checkout", "-q")
        self.git("clean", "-qffd")

    def unlock(self) -> None:
        for lock in (*GIT_DIR.glob("*.lock"), *GIT_DIR.glob("refs/**/*.lock")):
            lock.unlink()

    def mend(self) -> None:
        """Replace what describes the repository, and keep its commits."""
        subprocess.run(["chmod", "-R", "u+rwX", "."], check=False)
        for folder in ("objects/info", "refs/heads"):
            (GIT_DIR / folder).mkdir(parents=True, exist_ok=True)
        for name in ("config", "index", "objects/info/alternates", "shallow", "info/grafts"):
            (GIT_DIR / name).unlink(missing_ok=True)
        (GIT_DIR / "config").write_text(self.request["config"], encoding="utf-8")
        (GIT_DIR / "objects/info/alternates").write_text(self.request["objects"], encoding="utf-8")
        if not self.resolve("HEAD"):
            (GIT_DIR / "HEAD").write_text(f"ref: {self.branch}\n", encoding="utf-8")
        if not self.resolve("HEAD"):
            self.git("update-ref", self.branch, self.anchor)
        self.git("read-tree", "HEAD")

    def renew(self) -> None:
        """Start again from the files alone."""
        if os.path.lexists(GIT_DIR):
            shutil.move(GIT_DIR, self.notes / f"broken-{os.urandom(4).hex()}")
        self.mend()

    def stage(self) -> None:
        patched = self.patched()
        paths = [path for path in self.modified() if path not in patched]
        for path in self.untracked():
            if path.endswith("/"):
                # A repository inside this one would be committed as a pointer to nowhere.
                paths.extend(map(str, files_under(Path(path), skip=".git")))
            else:
                paths.append(path)
        if paths:
            self.git(
                "update-index", "--add", "--remove", "--replace", "-z", "--stdin", stdin=nul_joined(paths)
            )
        self.on_paths(patched, "reset", "-q", self.anchor)

    def commit(self, tree: str, *parents: str) -> str:
        options = (flag for parent in parents for flag in ("-p", parent))
        return self.git("commit-tree", tree, *options, stdin=self.request["message"])

    def settle(self, head: str) -> str:
        """Put the checkout on the branch, at `head`, with nothing half done."""
        self.git("update-ref", self.branch, head)
        self.git("symbolic-ref", "HEAD", self.branch)
        for name in ("MERGE_HEAD", "MERGE_MSG", "MERGE_MODE", "CHERRY_PICK_HEAD", "REVERT_HEAD"):
            (GIT_DIR / name).unlink(missing_ok=True)
        for name in ("rebase-merge", "rebase-apply", "sequencer"):
            shutil.rmtree(GIT_DIR / name, ignore_errors=True)
        return head

    def snapshot(self) -> str:
        """The files as they stand, as a commit."""
        head, was, ref = self.git("rev-parse", "HEAD", "HEAD^{tree}", "--symbolic-full-name", "HEAD").split()
        self.stage()
        tree = self.git("write-tree")
        merging = GIT_DIR / "MERGE_HEAD"
        others = merging.read_text().split() if merging.exists() else []
        tip = "" if ref == self.branch else self.resolve(self.branch)
        head = self.settle(self.commit(tree, head, *others) if tree != was or others else head)
        return self.join(head, tip) if tip else head

    def join(self, head: str, other: str) -> str:
        """Bring in work that the agent left on another branch."""
        if self.contains(head, other):
            return head
        if self.run("merge", "-q", "-Xours", "-m", self.request["message"], other).returncode:
            self.run("merge", "--abort")
            return self.settle(self.commit(f"{head}^{{tree}}", head, other))
        return self.resolve("HEAD")

    def gather(self) -> str:
        self.unlock()
        head = self.snapshot()
        if head == self.anchor:
            newest = ("--count=1", "--sort=-committerdate", "--format=%(objectname)")
            aside = self.git(
                "for-each-ref", *newest, f"--contains={head}", f"--no-merged={head}", "refs/heads"
            )
            head = self.join(head, aside) if aside else head
        if not self.contains(head, self.anchor):
            # History was rewritten, and Hostler never forces a push.
            head = self.settle(self.commit(f"{head}^{{tree}}", self.anchor, head))
        if head != self.anchor:
            known = "".join(f"^{sha}\n" for sha in (self.anchor, *self.request["known"]))
            self.pack(f"{head}\n{known}")
        return head

    def pack(self, revisions: str) -> None:
        command = ["git", "--git-dir=.git", "pack-objects", "-q", "--revs", "--delta-base-offset", "--stdout"]
        (self.notes / "pack").unlink(missing_ok=True)
        with (self.notes / "pack").open("wb") as pack:
            subprocess.run(command, input=revisions.encode(), stdout=pack, timeout=GIT_DEADLINE, check=True)

    def save(self) -> str:
        """Commit the work and pack it."""
        return self.insist(self.gather)

    def sweep(self) -> None:
        """Undo what `verify` did: the work was committed before it ran."""
        self.insist(self.restore)

    def insist(self, step: Callable[[], T]) -> T:
        """Repair the repository as far as it takes for a step to succeed."""
        for repair in (self.mend, self.renew):
            with suppress(OSError, ValueError, subprocess.SubprocessError):
                return step()
            with suppress(OSError, subprocess.SubprocessError):
                repair()
        return step()

    def rewind(self) -> None:
        """Forget whatever was staged or committed since the anchor, and keep the files."""
        self.git("symbolic-ref", "HEAD", self.branch)
        self.git("reset", "-q", "--mixed", self.anchor)

    def wipe(self) -> None:
        """Overwrite secrets in place, at their own length so that binary files stay sound."""
        secrets = [secret.encode() for secret in self.request["secrets"]]
        for file in (file for folder in self.request["folders"] for file in files_under(Path(folder))):
            if file.is_symlink() or not file.is_file() or not file.stat().st_size:
                continue
            with file.open("rb") as handle, mmap.mmap(handle.fileno(), 0, prot=mmap.PROT_READ) as content:
                found = [match.span() for s in secrets for match in re.finditer(re.escape(s), content)]
            if found:
                file.chmod(file.stat().st_mode | 0o200)
                with file.open("r+b") as target:
                    for start, end in found:
                        os.pwrite(target.fileno(), b"x" * (end - start), start)

    def make_way(self, target: str) -> None:
        """Where `target` changes a file that `setup` patched, the patch gives way."""
        if patched := self.patched():
            differing = self.paths("diff", "--name-only", "--no-renames", "HEAD", target)
            self.on_paths(patched.intersection(differing), "checkout", "-q")

    def move(self) -> None:
        self.make_way(self.anchor)
        self.git("checkout", "-q", "-B", self.request["branch"], self.anchor)
        self.catch_up()

    def merge(self) -> list[str]:
        """Returns the files in conflict. Each merge is committed, so an agent cannot abandon it."""
        conflicts = []
        for commit in self.request["commits"]:
            self.make_way(commit)
            message = f"Merge {commit[:12]} into {self.request['branch']}"
            done = self.run("merge", "-q", "--ff", "--allow-unrelated-histories", "-m", message, commit)
            if done.returncode:
                unmerged = self.paths("diff", "--name-only", "--diff-filter=U")
                if not unmerged:
                    raise OSError(f"git merge failed: {done.stderr.decode(errors='replace').strip()}")
                conflicts += unmerged
                self.git("update-index", "--add", "--remove", "-z", "--stdin", stdin=nul_joined(unmerged))
                self.git("commit", "-q", "-m", message)
        self.catch_up()
        return list(dict.fromkeys(conflicts))

    def catch_up(self) -> None:
        self.run("update-ref", f"refs/remotes/origin/{self.request['base_branch']}", self.request["base"])
        if Path(".gitmodules").exists():
            self.run("submodule", "update", "--no-fetch", "--checkout", "--recursive")


if __name__ == "__main__":
    request = json.load(sys.stdin)
    try:
        json.dump(getattr(GitHelper(request), request["do"])(), sys.stdout)
    except (OSError, subprocess.SubprocessError) as error:
        sys.exit(str(error))
