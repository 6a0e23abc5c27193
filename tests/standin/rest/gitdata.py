"""The git data API: refs, blobs, trees and commits."""

import base64

from tests.standin.model.git import TREE, Signature
from tests.standin.refusal import Refused, found
from tests.standin.rest.commits import READ, WRITE, update_ref
from tests.standin.shapes import commits
from tests.standin.shapes.base import unstamp
from tests.standin.web.exchange import created, no_content
from tests.standin.web.routes import route

KINDS = {TREE: "tree", "160000": "commit"}


def ref_shape(repo, ref):
    sha = found(repo.bare.refs.get(ref))
    target = {"type": "commit", "sha": sha, "url": f"{repo.api_url}/git/commits/{sha}"}
    return {
        "ref": ref,
        "node_id": commits.object_id(repo, ref),
        "url": f"{repo.api_url}/git/{ref}",
        "object": target,
    }


def existing(repo, sha, kind):
    if repo.bare.read(sha, kind) is None:
        raise Refused(422, f"Object does not exist: {sha} is not a valid {kind}")
    return sha


@route("GET ~/git/ref/{ref}", READ)
async def get_ref(request):
    return ref_shape(request.repo, f"refs/{request['ref']}")


@route("GET ~/git/matching-refs/{ref}", READ)
async def matching_refs(request):
    refs = sorted(request.repo.bare.refs)
    return [ref_shape(request.repo, ref) for ref in refs if ref.startswith(f"refs/{request['ref']}")]


@route("POST ~/git/refs", WRITE)
async def create_ref(request):
    repo, ref = request.repo, request.body["ref"]
    if not ref.startswith("refs/") or ref.count("/") < 2:
        raise Refused(422, "Reference name must start with 'refs/' and contain at least three components.")
    if ref in repo.bare.refs:
        raise Refused(422, "Reference already exists")
    update_ref(request, ref, existing(repo, request.body["sha"], "commit"))
    return created(ref_shape(repo, ref))


def named_ref(request):
    if (ref := f"refs/{request['ref']}") not in request.repo.bare.refs:
        raise Refused(422, "Reference does not exist")
    return ref


@route("PATCH ~/git/refs/{ref}", WRITE)
async def move_ref(request):
    ref, sha = named_ref(request), existing(request.repo, request.body["sha"], "commit")
    update_ref(request, ref, sha, force=request.body.get("force", False))
    return ref_shape(request.repo, ref)


@route("DELETE ~/git/refs/{ref}", WRITE)
async def delete_ref(request):
    update_ref(request, named_ref(request), None)
    return no_content()


@route("POST ~/git/blobs", WRITE, creates=True)
async def create_blob(request):
    request.repo.require(request.by, "write")
    content = request.body["content"]
    data = base64.b64decode(content) if request.body.get("encoding") == "base64" else content.encode()
    sha = request.repo.bare.write("blob", data)
    return created({"sha": sha, "url": f"{request.repo.api_url}/git/blobs/{sha}"})


@route("GET ~/git/blobs/{file_sha}", READ)
async def get_blob(request):
    repo, sha = request.repo, request["file_sha"]
    data = found(repo.bare.read(sha, "blob"))
    named = {"sha": sha, "node_id": commits.object_id(repo, sha), "url": f"{repo.api_url}/git/blobs/{sha}"}
    return named | {"size": len(data), "encoding": "base64", "content": base64.encodebytes(data).decode()}


def tree_rows(git, tree, recursive, folder=""):
    for name, (mode, sha) in git.entries(tree).items():
        yield {"path": folder + name, "mode": mode.zfill(6), "type": KINDS.get(mode, "blob"), "sha": sha}
        if recursive and mode == TREE:
            yield from tree_rows(git, sha, recursive, f"{folder}{name}/")


def tree_shape(repo, sha, recursive=False):
    rows = list(tree_rows(repo.bare, sha, recursive))
    return {"sha": sha, "url": f"{repo.api_url}/git/trees/{sha}", "truncated": False, "tree": rows}


@route("GET ~/git/trees/{tree_sha}", READ)
async def get_tree(request):
    commit = request.repo.resolve(request["tree_sha"])
    sha = commit.tree if commit else request["tree_sha"]
    found(request.repo.bare.read(sha, "tree"))
    return tree_shape(request.repo, sha, "recursive" in request.query)


def tree_entry(repo, base, row):
    if ("sha" in row) == ("content" in row) or "mode" not in row:
        raise Refused(422, "Must supply a valid tree.mode, and either tree.sha or tree.content.")
    mode = row["mode"].lstrip("0")
    if "content" in row:
        return mode, repo.bare.write("blob", row["content"].encode())
    if row["sha"] is None:
        if not (base and repo.bare.entry(base, row["path"])):
            raise Refused(422, "GitRPC::BadObjectState")
        return None
    return mode, row["sha"] if mode == "160000" else existing(repo, row["sha"], KINDS.get(mode, "blob"))


@route("POST ~/git/trees", WRITE, creates=True)
async def create_tree(request):
    repo, base = request.repo, request.body.get("base_tree")
    repo.require(request.by, "write")
    if base:
        commit = repo.bare.commit(base)
        base = commit.tree if commit else existing(repo, base, "tree")
    if not request.body["tree"]:
        raise Refused(422, "Invalid tree info")
    changes = {row["path"]: tree_entry(repo, base, row) for row in request.body["tree"]}
    return created(tree_shape(repo, repo.bare.build(base, changes)))


@route("GET ~/git/commits/{commit_sha}", READ)
async def get_commit(request):
    return commits.git_commit(found(request.repo.bare.commit(request["commit_sha"])))


@route("POST ~/git/commits", WRITE, creates=True)
async def create_commit(request):
    """Signed only for an App that names no author and no committer."""
    repo, body = request.repo, request.body
    repo.require(request.by, "write")

    def signature(given):
        at = int(unstamp(given["date"])) if "date" in given else request.github.now()
        return Signature(given["name"], given["email"], at)

    parents = [existing(repo, sha, "commit") for sha in body.get("parents", ())]
    what = existing(repo, body["tree"], "tree"), parents, body["message"]
    author = signature(body["author"]) if "author" in body else repo.signature(request.by)
    if request.access.kind == "installation" and not body.keys() & {"author", "committer", "signature"}:
        sha = repo.signed_commit(*what, author)
    else:
        sha = repo.bare.make_commit(
            *what, author, signature(body["committer"]) if "committer" in body else author
        )
    return created(commits.git_commit(repo.bare.commit(sha)))
