"""A checkout as the helper sees it: its files, the agent's `.git`, and a private repository beside them.

Commits are made through the private one, so that nothing which the agent does to `.git` can change them.
"""

import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path
from typing import Any

from .notebook import Notebook
from .repository import LocalRepository, create

GIT_DIR = Path(".git")
HOOKS = ("pre-commit", "commit-msg")
UNFINISHED = """MERGE_HEAD MERGE_MSG MERGE_MODE SQUASH_MSG CHERRY_PICK_HEAD REVERT_HEAD BISECT_* rebase-merge
    rebase-apply sequencer info/sparse-checkout"""


def delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    elif os.path.lexists(path):
        path.unlink()


def quoted(value: object) -> str:
    return '"{}"'.format(str(value).replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n"))


class AgentsCheckout:
    def __init__(self, request: dict[str, Any]) -> None:
        self.request = request
        self.anchor: str = request["anchor"]
        """The commit that the files were last saved at."""
        self.branch = f"refs/heads/{request['branch']}"
        self.folder = Path(request["notes"])
        self.notebook = Notebook(self.folder)
        self.index = self.folder / "index"
        self.private = LocalRepository(self.folder / "git", Path(), {"GIT_INDEX_FILE": str(self.index)})
        self.agents = LocalRepository(
            GIT_DIR, Path(), {"GIT_ALTERNATE_OBJECT_DIRECTORIES": quoted(request["objects"])}
        )

    def open(self, commit: str) -> None:
        """Have the private index at a commit. Entries that stay the same keep their cached file times."""
        create(self.private.git_dir, commit, self._private_config(), [self.request["objects"]])
        self.index.with_suffix(".lock").unlink(missing_ok=True)
        # `refresh` has left it at this commit, unless it has been written since.
        if self.index.exists() and self.notebook.read("refreshed") == self.index_stamp(commit):
            return
        if self.private.run("read-tree", "--reset", commit).returncode:
            self.index.unlink(missing_ok=True)
            self.private.git("read-tree", commit)

    def index_stamp(self, commit: str) -> dict[str, Any]:
        with self.index.open("rb") as index:
            index.seek(max(self.index.stat().st_size - 20, 0))
            return {"commit": commit, "checksum": index.read().hex()}

    def _private_config(self) -> str:
        exclude = GIT_DIR / "info/exclude"
        config = "[core]\n\trepositoryformatversion = 0\n\tfsync = none\n"
        if os.access(exclude, os.R_OK) and exclude.is_file():
            config += f"\texcludesFile = {quoted(exclude.absolute())}\n"
        for key, value in self.notebook.read("setup").get("filters", {}).items():
            name, _, setting = key.removeprefix("filter.").rpartition(".")
            # A filter such as git-crypt's looks for its key in the checkout's own `.git`.
            command = value if setting == "required" else f"unset GIT_DIR GIT_INDEX_FILE; {value}"
            config += f"[filter {quoted(name)}]\n\t{setting} = {quoted(command)}\n"
        return config

    def note_setup(self) -> None:
        """Remember what `setup` did to `.git`: its settings, filters and hooks."""
        listed = self.agents.ask("config", "-z", "--local", "--get-regexp", r"^(filter\.|core\.hookspath$)")
        settings = dict(entry.partition("\n")[::2] for entry in listed.split("\0")[:-1])
        hooks = settings.pop("core.hookspath", str(self.folder / "hooks"))
        delete(self.folder / "hooks")
        if (GIT_DIR / "hooks").is_dir():
            shutil.copytree(GIT_DIR / "hooks", self.folder / "hooks", ignore_dangling_symlinks=True)
        self.notebook.write(
            "setup",
            {
                "config": (GIT_DIR / "config").read_text(encoding="utf-8", errors="replace"),
                "filters": {
                    key: value for key, value in settings.items() if not key.startswith("filter.lfs.")
                },
                # The folder's own path is not kept, since the notes are copied to other checkouts.
                "hooks": None if hooks == str(self.folder / "hooks") else hooks,
            },
        )

    def hooks(self) -> dict[str, str]:
        """The hooks that `setup` installed, by name. One that is missing from `.git` is put back."""
        if not (setup := self.notebook.read("setup")):
            return {}
        folder = Path(setup["hooks"]).expanduser() if setup["hooks"] else self.folder / "hooks"
        installed = [name for name in HOOKS if os.access(folder / name, os.X_OK)]
        if not setup["hooks"]:
            folder = GIT_DIR / "hooks"
            if not all(os.access(folder / name, os.X_OK) for name in installed):
                delete(folder)
                shutil.copytree(self.folder / "hooks", folder)
        return {name: str(folder / name) for name in installed}

    @property
    def is_original(self) -> bool:
        """Whether `.git` is still the one that Hostler made."""
        try:
            return os.fsencode(self.folder.name + "/exclude") in (GIT_DIR / "config").read_bytes()
        except OSError:
            return False

    def is_sound(self) -> bool:
        return not self.agents.run("ls-files", "--", ".git").returncode

    def mend(self) -> None:
        """Make the agent's `.git` work again. Its commits, branches and stashes are kept if they can be."""
        subprocess.run(["chmod", "-R", "u+rwX", "."], check=False)
        with suppress(OSError):
            self._restore_git_dir()
            return
        if os.path.lexists(GIT_DIR):
            shutil.move(GIT_DIR, self.folder / f"broken-{os.urandom(4).hex()}")
        self._restore_git_dir()

    def _restore_git_dir(self) -> None:
        config = self.notebook.read("setup").get("config", "") + self.request["config"]
        create(GIT_DIR, f"ref: {self.branch}", config, [self.request["objects"]])
        for name in ("index", "shallow", "info/grafts"):
            delete(GIT_DIR / name)
        self.unlock()
        if not self.agents.ask("rev-parse", "-q", "--verify", "HEAD^{commit}"):
            self.agents.git("update-ref", self.branch, self.anchor)
        self.agents.git("read-tree", self.anchor)

    def unlock(self) -> None:
        for lock in (*GIT_DIR.glob("*.lock"), *GIT_DIR.glob("refs/**/*.lock")):
            lock.unlink()

    def point_at(self, commit: str) -> None:
        """Put the agent's git on the branch, at the commit in the private index, with nothing half done."""
        if not (self.is_original and self.is_sound()):
            self.mend()
        self.unlock()
        for path in (path for pattern in UNFINISHED.split() for path in GIT_DIR.glob(pattern)):
            delete(path)
        target, base = self.request["base_branch"], self.request["base"]
        refs = {f"refs/heads/{target}": base, f"refs/remotes/origin/{target}": base, self.branch: commit}
        delete(GIT_DIR / "HEAD")
        (GIT_DIR / "HEAD").write_text(f"ref: {self.branch}\n", encoding="utf-8")
        self.agents.git("update-ref", "--stdin", stdin="".join(f"update {r} {s}\n" for r, s in refs.items()))
        delete(GIT_DIR / "index")
        shutil.copy2(self.index, GIT_DIR / "index")
