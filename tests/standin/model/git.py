"""A bare repository on disk. Objects are written directly, so that making one starts no process."""

import hashlib
import os
import subprocess
import zlib
from dataclasses import dataclass, field

from tests.standin.refusal import Refused

ZERO = "0" * 40
TREE = "40000"
ENV = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_CONFIG_GLOBAL": os.devnull, "LC_ALL": "C"}
CONFIG = "[core]\nbare = true\n[uploadpack]\nallowAnySHA1InWant = true\nallowFilter = true\n[gc]\nauto = 0\n"
STATUSES = {"A": "added", "D": "removed", "M": "modified", "T": "changed"}


@dataclass(frozen=True)
class Signature:
    name: str
    email: str
    at: int

    @classmethod
    def parse(cls, line):
        name, _, rest = line.partition("<")
        email, _, when = rest.partition(">")
        return cls(name.strip(), email, int(when.split()[0]))

    def __str__(self):
        return f"{self.name} <{self.email}> {self.at} +0000"


@dataclass(frozen=True)
class Commit:
    repo: object = field(repr=False)
    sha: str
    tree: str
    parents: tuple
    author: Signature
    committer: Signature
    message: str


class Git:
    def __init__(self, repo, path):
        self.repo, self.path = repo, path
        self.refs, self.known, self.answers = {}, {}, {}
        for folder in ("objects/pack", "refs/heads"):
            (path / folder).mkdir(parents=True, exist_ok=True)
        (path / "config").write_text(CONFIG)
        (path / "HEAD").write_text(f"ref: refs/heads/{repo.default_branch}\n")

    def run(self, *args, stdin=b"", may_fail=False):
        """The output, or None for a failure that was allowed."""
        done = subprocess.run(["git", *args], cwd=self.path, env=ENV, input=stdin, capture_output=True)
        if done.returncode and not may_fail:
            raise RuntimeError(f"git {' '.join(args)}: {done.stderr.decode()}")
        return None if done.returncode else done.stdout

    def ask(self, *args):
        """A question about given objects, whose answer never changes."""
        if args not in self.answers:
            output = self.run(*args, may_fail=True)
            self.answers[args] = None if output is None else output.decode(errors="replace")
        return self.answers[args]

    def write(self, kind, data):
        whole = f"{kind} {len(data)}\0".encode() + data
        sha = hashlib.sha1(whole).hexdigest()
        path = self.path / "objects" / sha[:2] / sha[2:]
        if not path.exists():
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(zlib.compress(whole, 1))
        if kind != "blob":
            self.known[sha] = kind, data
        return sha

    def read(self, sha, kind):
        """An object's content, or None if there is no such object of that kind."""
        if len(sha) != 40 or sha.strip("0123456789abcdef"):
            return None
        found = self.known.get(sha)
        if found is None:
            header, _, data = self.run("cat-file", "--batch", stdin=f"{sha}\n".encode()).partition(b"\n")
            found = header.split()[1].decode(), data[:-1]
            if found[0] in ("commit", "tree"):
                self.known[sha] = found
        return found[1] if found[0] == kind else None

    def commit(self, sha):
        if (data := self.read(sha, "commit")) is None:
            return None
        head, _, message = data.decode(errors="replace").partition("\n\n")
        lines = [line.partition(" ")[::2] for line in head.split("\n")]
        fields, parents = dict(lines), tuple(value for key, value in lines if key == "parent")
        people = Signature.parse(fields["author"]), Signature.parse(fields["committer"])
        return Commit(self.repo, sha, fields["tree"], parents, *people, message.rstrip("\n"))

    def entries(self, tree):
        """Each name in a tree, with its mode and object."""
        data, entries, start = self.read(tree, "tree") if tree else b"", {}, 0
        while start < len(data):
            end = data.index(b"\0", start)
            mode, _, name = os.fsdecode(data[start:end]).partition(" ")
            entries[name], start = (mode, data[end + 1 : end + 21].hex()), end + 21
        return entries

    def entry(self, tree, path):
        entry = TREE, tree
        for name in filter(None, path.split("/")):
            entry = self.entries(entry[1]).get(name) if entry and entry[0] == TREE else None
        return entry

    def build(self, tree, changes):
        """A new tree, with each changed path set to a (mode, object) or, for None, removed."""
        entries, deeper = self.entries(tree), {}
        for path, entry in changes.items():
            name, _, rest = path.partition("/")
            if name in ("", ".", "..", ".git"):
                raise Refused(422, "tree.path contains a malformed path component")
            if rest:
                deeper.setdefault(name, {})[rest] = entry
            else:
                entries[name] = entry
        for name, inside in deeper.items():
            mode, old = entries.get(name) or (None, None)
            new = self.build(old if mode == TREE else None, inside)
            entries[name] = (TREE, new) if self.read(new, "tree") else None
        kept = {os.fsencode(name): entry for name, entry in entries.items() if entry}
        names = sorted(kept, key=lambda name: name + b"/" * (kept[name][0] == TREE))
        rows = (b"%s %s\0%s" % (kept[n][0].encode(), n, bytes.fromhex(kept[n][1])) for n in names)
        return self.write("tree", b"".join(rows))

    def make_commit(self, tree, parents, message, author, committer):
        lines = [f"tree {tree}", *(f"parent {sha}" for sha in parents)]
        lines += [f"author {author}", f"committer {committer}", "", message.rstrip("\n"), ""]
        return self.write("commit", "\n".join(lines).encode())

    def plant(self, ref, sha):
        """Write the first ref of a new repository."""
        (self.path / ref).parent.mkdir(parents=True, exist_ok=True)
        (self.path / ref).write_text(f"{sha}\n")
        self.refs[ref] = sha

    def set_ref(self, ref, sha):
        if self.run("update-ref", *([ref, sha] if sha else ["-d", ref]), may_fail=True) is None:
            raise Refused(422, f"cannot lock ref '{ref}'")
        if sha:
            self.refs[ref] = sha
        else:
            del self.refs[ref]

    def reload(self):
        listing = self.run("for-each-ref", "--format=%(refname) %(objectname)").decode()
        self.refs = dict(line.split() for line in listing.splitlines())

    def log(self, head, *without):
        """The commits that only `head` has, oldest first."""
        return self.ask("rev-list", "--reverse", "--topo-order", head, "--not", *without).split()

    def merge_base(self, one, other):
        return one if one == other else (self.ask("merge-base", one, other) or "").strip() or None

    def is_ancestor(self, older, newer):
        return self.merge_base(older, newer) == older

    def merged_tree(self, base, head):
        """The tree that merging gives, or None on a conflict."""
        return (self.ask("merge-tree", "--write-tree", base, head) or "").strip() or None

    def changes(self, base, head):
        """For each file that differs: its path, status, new object, and lines added and removed."""
        words = self.ask("diff-tree", "-r", "-z", "--raw", "--numstat", base, head).split("\0")[:-1]
        count = len(words) // 3
        changes = []
        for index, numbers in enumerate(words[2 * count :]):
            *_, sha, status = words[2 * index].split()
            added, removed, path = numbers.split("\t", 2)
            counts = (0, 0) if added == "-" else (int(added), int(removed))
            changes.append((path, STATUSES[status], sha, *counts))
        return changes

    def diff(self, base, head, *paths):
        return self.run("--literal-pathspecs", "diff-tree", "-p", base, head, "--", *paths).decode(
            errors="replace"
        )
