"""A repository's refs: protection, what a push is refused for, and what follows from one."""

import fnmatch
import hashlib
from dataclasses import dataclass
from functools import cached_property

from tests.standin.model import mentions
from tests.standin.model.git import ZERO, Git, Signature
from tests.standin.refusal import Refused

HEADS = "refs/heads/"
WORKFLOWS = ".github/workflows"
WORKFLOW_REFUSED = (
    "refusing to allow a GitHub App to create or update workflow `{path}` without `workflows` permission"
)


@dataclass
class Protection:
    pattern: str
    reviews: int = 0
    checks: tuple = ()
    up_to_date: bool = False
    signed: bool = False
    merge_queue: bool = False
    pull_request: bool = True
    pushers: tuple | None = None
    """The only accounts, besides admins, that may create the branch, push to it or merge into it."""
    classic: bool = False
    """Classic branch protection does not show among the rules, as a ruleset does."""

    def shuts_out(self, login):
        return self.pushers is not None and login not in self.pushers

    def matches(self, branch):
        crosses_slashes = self.pattern in ("*", "**") or branch.count("/") == self.pattern.count("/")
        return crosses_slashes and fnmatch.fnmatchcase(branch, self.pattern)


class RuleBroken(Refused):
    def __init__(self, ref, reason, classic):
        self.ref, self.reason, self.classic = ref, reason, classic
        lead = f"Protected branch update failed for {ref}." if classic else "Repository rule violations found"
        super().__init__(422, f"{lead}\n\n{reason}\n\n")


class Branches:
    def __init__(self, files):
        self.first_files = files
        self.protections, self.verified, self.large_files = [], set(), {}

    @cached_property
    def bare(self):
        git = Git(self, self.github.folder / f"{self.id}.git")
        if self.first_files:
            admin = self.signature("admin", self.created_at)
            tree = git.build(None, blobs(git, self.first_files))
            sha = git.make_commit(tree, [], "Initial commit", admin, admin)
            git.plant(HEADS + self.default_branch, sha)
            self.verified.add(sha)
        return git

    @property
    def clone_url(self):
        return f"{self.url}.git"

    def signature(self, login, at=None):
        return Signature(login, self.github.user(login).email, at or self.github.now())

    def tip(self, branch=None):
        return self.bare.refs.get(HEADS + (branch or self.default_branch))

    def tips(self):
        return {ref.removeprefix(HEADS): sha for ref, sha in self.bare.refs.items() if ref.startswith(HEADS)}

    def resolve(self, name):
        """The commit that a branch, tag, ref or sha names, or None."""
        refs = self.bare.refs
        spellings = (name, f"refs/{name}", HEADS + name, f"refs/tags/{name}")
        sha = self.tip() if name == "HEAD" else next((refs[ref] for ref in spellings if ref in refs), name)
        return self.bare.commit(sha or "")

    def protect(self, branch=None, **rules):
        self.protections.append(Protection(branch or self.default_branch, **rules))

    def protection(self, branch):
        return [rules for rules in self.protections if rules.matches(branch)]

    def signed_commit(self, tree, parents, message, author):
        """A commit that GitHub itself makes, and so signs."""
        committer = Signature("GitHub", "noreply@github.com", self.github.now())
        sha = self.bare.make_commit(tree, parents, message, author, committer)
        self.verified.add(sha)
        return sha

    def tree_with(self, parent, files):
        return self.bare.build(parent and self.bare.commit(parent).tree, blobs(self.bare, files))

    def large_file(self, content):
        """Store a file in Git LFS, and return the pointer to commit in its place."""
        oid = hashlib.sha256(content).hexdigest()
        self.large_files[oid] = content
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid}\nsize {len(content)}\n"

    def vet(self, ref, new, by, *, force, workflows=True):
        """Refuse the update of a ref as GitHub would. `new` is None to delete it."""
        self.require(by, "write")
        old = self.bare.refs.get(ref)
        if ref.startswith("refs/pull/"):
            raise Refused(422, "deny updating a hidden ref")
        if new is None and ref == HEADS + self.default_branch:
            raise Refused(422, f"refusing to delete the current branch: {ref}")
        rewrites = bool(old and new) and not self.bare.is_ancestor(old, new)
        if rewrites and not force:
            raise Refused(422, "Update is not a fast forward")
        if new and not workflows and (path := self._new_workflow(old or self.tip(), new)):
            raise Refused(403, WORKFLOW_REFUSED.format(path=path))
        if ref.startswith(HEADS) and not self.can(by, "admin"):
            for rules in self.protection(ref.removeprefix(HEADS)):
                if reason := self._broken(rules, old, new, rewrites, by):
                    raise RuleBroken(ref, reason, rules.classic)

    def _broken(self, rules, old, new, rewrites, by):
        if new is None:
            return "Cannot delete this branch"
        if rules.shuts_out(by):
            return "Cannot update this protected ref." if old else "Cannot create ref due to restrictions."
        if rewrites:
            return "Cannot force-push to this branch"
        if rules.signed and not self.verified.issuperset(self.bare.log(new, old or self.tip())):
            return "Commits must have verified signatures."
        if old and rules.pull_request:
            return "Changes must be made through a pull request."
        return None

    def _workflows(self, sha):
        commit = sha and self.bare.commit(sha)
        entry = commit and self.bare.entry(commit.tree, WORKFLOWS)
        return set(self.bare.entries(entry[1]).items()) if entry else set()

    def _new_workflow(self, old, new):
        """A workflow that the update changes to what no branch has now. An outdated one counts too."""
        before, after = self._workflows(old), self._workflows(new)
        if before == after:
            return None
        changed = after.difference(before, *map(self._workflows, self.tips().values()))
        inherited = self._workflows(old and self.bare.merge_base(old, new))
        dropped = (dict(inherited).keys() & dict(self._workflows(self.tip())).keys()) - dict(after).keys()
        return next((f"{WORKFLOWS}/{name}" for name in sorted(dict(changed).keys() | dropped)), None)

    def move(self, ref, new, by, merging=None):
        """Update a ref that has been vetted, with everything that follows."""
        old = self.bare.refs.get(ref)
        if old == new:
            return
        self.bare.set_ref(ref, new)
        self.pushed_at = self.github.now()
        if not ref.startswith(HEADS):
            return
        branch = ref.removeprefix(HEADS)
        forced = bool(old and new) and not self.bare.is_ancestor(old, new)
        commits = [self.bare.commit(sha) for sha in self.bare.log(new, old or self.tip())] if new else []
        push = Push(self, ref, old or ZERO, new or ZERO, forced, commits[-20:], by)
        self.emit("push", None, by, push=push)
        if new:
            self.request_suite(new, by)
            self.trigger_workflows("push", branch, new)
        self.follow_push(branch, new, forced, by, merging)
        if branch == self.default_branch and self.auto_close:
            for commit in commits:
                self.close_for(mentions.closed_by(self, commit.message), by, commit)

    async def commit(self, files, branch=None, message="Change files", by="writer", start=None, force=False):
        """A person's push of one signed commit. A file given as None is deleted."""
        branch = branch or self.default_branch
        parent = self.resolve(start).sha if start else self.tip(branch) or self.tip()
        person = self.signature(by)
        parents = [parent] if parent else []
        sha = self.bare.make_commit(self.tree_with(parent, files), parents, message, person, person)
        self.verified.add(sha)
        self.vet(HEADS + branch, sha, by, force=force)
        self.move(HEADS + branch, sha, by)
        return sha

    async def delete_branch(self, name, by="writer"):
        self.vet(HEADS + name, None, by, force=True)
        self.move(HEADS + name, None, by)

    async def head(self, branch=None):
        return self.tip(branch)

    async def branches(self):
        return self.tips()

    async def refs(self):
        return dict(self.bare.refs)

    async def read(self, path, ref=None):
        commit = self.resolve(ref or "HEAD")
        entry = commit and self.bare.entry(commit.tree, path)
        data = entry and self.bare.read(entry[1], "blob")
        return None if data is None else data.decode()

    async def git(self, *args):
        return self.bare.run(*args).decode().rstrip("\n")

    async def materialize(self):
        return self.bare.path

    async def reload(self):
        """Take in refs that were changed on disk, without a webhook."""
        self.bare.reload()


@dataclass
class Push:
    repo: object
    ref: str
    before: str
    after: str
    forced: bool
    commits: list
    pusher: str


def blobs(git, files):
    """Files as tree entries. A file may also be given as its (mode, object), such as a submodule."""

    def entry(content):
        if content is None or isinstance(content, tuple):
            return content
        data = content.encode() if isinstance(content, str) else content
        return "100755" if data.startswith(b"#!") else "100644", git.write("blob", data)

    return {path: entry(content) for path, content in files.items()}
