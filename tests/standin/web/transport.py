"""Git's smart HTTP protocol, and Git LFS.

Fetches are git's own upload-pack. Pushes are taken apart here, so that GitHub's rules can refuse them.
"""

import asyncio
import hashlib
import subprocess

from tests.standin.model.branches import RuleBroken
from tests.standin.model.git import ENV, ZERO
from tests.standin.refusal import Refused, found
from tests.standin.web import tokens
from tests.standin.web.exchange import Reply
from tests.standin.web.routes import route

CAPABILITIES = "report-status delete-refs side-band-64k quiet ofs-delta object-format=sha1"
FLUSH = b"0000"


def packet(data):
    data = data.encode() if isinstance(data, str) else data
    return b"%04x%s" % (len(data) + 4, data)


def git_route(name):
    """Git shows a refusal only if it is plain text, and offers its credentials only once challenged."""

    def register(handler):
        async def plainly(request):
            try:
                return await handler(request)
            except Refused as refusal:
                reply = Reply.raw(refusal.message + "\n", "text/plain", refusal.status)
                reply.headers["www-authenticate"] = 'Basic realm="GitHub"'
                return reply

        return route(name.replace(" ", " /{owner}/{repo}"), family="git")(plainly)

    return register


def admit(request, level):
    access, repo = request.access, request.repo
    tokens.authenticate(request)
    visible = repo is not None and access.sees(repo)
    if access.kind == "jwt" or (access.kind == "anonymous" and (level == "write" or not visible)):
        raise Refused(401, "Invalid username or token.")
    if not visible:
        raise Refused(404, "Repository not found.")
    if not access.allows(repo, "contents", level) or (level == "write" and not repo.can(request.by, "write")):
        raise Refused(403, f"Permission to {repo.full_name}.git denied to {request.by}.")
    if level == "write" and repo.archived:
        raise Refused(403, "This repository was archived so it is read-only.")
    return repo


async def run(request, *args, stdin=b""):
    env = ENV | {"GIT_PROTOCOL": request.headers.get("git-protocol", "")}
    options = {"cwd": request.repo.bare.path, "env": env, "input": stdin, "capture_output": True}
    return (await asyncio.to_thread(subprocess.run, ["git", *args], **options)).stdout


@git_route("GET /info/refs")
async def advertise(request):
    service = request.query.get("service")
    if service == "git-upload-pack":
        admit(request, "read")
        listing = await run(request, "upload-pack", "--stateless-rpc", "--advertise-refs", ".")
    elif service == "git-receive-pack":
        refs = sorted(admit(request, "write").bare.refs.items())
        lines = [f"{sha} {ref}" for ref, sha in refs if not ref.startswith("refs/pull/")]
        first, *others = lines or [f"{ZERO} capabilities^{{}}"]
        listing = b"".join(packet(f"{line}\n") for line in [f"{first}\0{CAPABILITIES}", *others]) + FLUSH
    else:
        raise Refused(403, "Please upgrade your git client.")
    return Reply.raw(
        packet(f"# service={service}\n") + FLUSH + listing, f"application/x-{service}-advertisement"
    )


@git_route("POST /git-upload-pack")
async def fetch(request):
    admit(request, "read")
    pack = await run(request, "upload-pack", "--stateless-rpc", ".", stdin=request.content)
    return Reply.raw(pack, "application/x-git-upload-pack-result")


def split_push(content):
    """The (old, new, ref) of each update, and the pack that follows them."""
    updates, start = [], 0
    while length := int(content[start : start + 4], 16):
        words = content[start + 4 : start + length].partition(b"\0")[0].decode().split()
        start += length
        if words[0] != "shallow":
            updates.append([None if word == ZERO else word for word in words])
    return updates, content[start + 4 :]


@git_route("POST /git-receive-pack")
async def push(request):
    repo = admit(request, "write")
    updates, pack = split_push(request.content)
    packs = repo.bare.path / "objects/pack"
    earlier = set(packs.iterdir())
    indexed = await run(request, "index-pack", "--stdin", "--fix-thin", stdin=pack) if pack else b""
    results = {ref: update(request, ref, old, new) for old, new, ref in updates}
    if indexed and all(results.values()):
        # Nothing of a refused push stays on GitHub.
        for path in set(packs.glob(f"pack-{indexed.split()[-1].decode()}.*")) - earlier:
            path.unlink()
        repo.bare.known.clear()
    request.writes = not all(results.values())
    return Reply.raw(report(results) if updates else b"", "application/x-git-receive-pack-result")


def update(request, ref, old, new):
    """Make one update, or return the refusal."""
    repo = request.repo
    try:
        if request.access.is_app and (reason := request.github.faults.refuse_pushes):
            raise Refused(500, reason)
        if (tip := repo.bare.refs.get(ref)) != old:
            raise Refused(409, f"cannot lock ref '{ref}': is at {tip} but expected {old}")
        if (
            new
            and repo.bare.run("rev-list", "--objects", "--quiet", new, "--not", "--all", may_fail=True)
            is None
        ):
            raise Refused(422, "missing necessary objects")
        repo.vet(
            ref, new, request.by, force=True, workflows=request.access.allows(repo, "workflows", "write")
        )
        repo.move(ref, new, request.by)
    except Refused as refusal:
        return refusal
    return None


def report(results):
    notes, lines = "", ["unpack ok"]
    for ref, refusal in results.items():
        if isinstance(refusal, RuleBroken) and refusal.classic:
            notes += f"error: GH006: Protected branch update failed for {ref}.\n\n- {refusal.reason}\n"
            lines.append(f"ng {ref} protected branch hook declined")
        elif isinstance(refusal, RuleBroken):
            notes += f"error: GH013: Repository rule violations found for {ref}.\n\n- {refusal.reason}\n"
            lines.append(f"ng {ref} push declined due to repository rule violations")
        else:
            lines.append(f"ng {ref} {refusal.message}" if refusal else f"ok {ref}")
    status = [packet(b"\1" + packet(f"{line}\n")) for line in lines]
    return b"".join([packet(f"\2{notes}") if notes else b"", *status, packet(b"\1" + FLUSH), FLUSH])


@git_route("POST /info/lfs/objects/batch")
async def lfs_batch(request):
    operation = request.body["operation"]
    repo = admit(request, "write" if operation == "upload" else "read")
    header = {name: value for name, value in request.headers.items() if name == "authorization"}

    def offer(wanted):
        oid = wanted["oid"]
        if (oid in repo.large_files) == (operation == "download"):
            return {
                "actions": {operation: {"href": f"{repo.clone_url}/info/lfs/objects/{oid}", "header": header}}
            }
        missing = {"code": 404, "message": "Object does not exist on the server"}
        return {"error": missing} if operation == "download" else {}

    objects = [wanted | offer(wanted) for wanted in request.body["objects"]]
    return Reply(
        {"transfer": "basic", "objects": objects}, headers={"content-type": "application/vnd.git-lfs+json"}
    )


@git_route("GET /info/lfs/objects/{oid}")
async def lfs_download(request):
    return Reply.raw(
        found(admit(request, "read").large_files.get(request["oid"])), "application/octet-stream"
    )


@git_route("PUT /info/lfs/objects/{oid}")
async def lfs_upload(request):
    if hashlib.sha256(request.content).hexdigest() != request["oid"]:
        raise Refused(422, "The content does not match its oid")
    admit(request, "write").large_file(request.content)
    return Reply.raw(b"", "text/plain")


@git_route("POST /info/lfs/locks/verify")
async def lfs_locks(request):
    admit(request, "write")
    return Reply({"ours": [], "theirs": []}, headers={"content-type": "application/vnd.git-lfs+json"})
