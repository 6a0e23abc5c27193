"""Fetches GitHub's published schemas from npm into .tools/, in a form that loads quickly.

Run as `python -m tests.standin.schemas`. The stand-in does the same on first use.
"""

import fcntl
import functools
import json
import tarfile
import tempfile
from pathlib import Path

from tests import npm

OPENAPI = "24.0.0"
GRAPHQL = "16.0.0"
API_VERSIONS = ("2022-11-28", "2026-03-10")
FOLDER = npm.TOOLS / f"github-schemas-{OPENAPI}-{GRAPHQL}"
NEWER_EVENTS = ["issue_dependencies", "sub_issues"]
PROSE = {"description", "title", "example", "examples", "default", "discriminator", "deprecated", "format"}


@functools.cache
def load(name):
    """The REST description for an API version, or "graphql" for the introspection result."""
    fetch()
    return json.loads((FOLDER / f"{name}.json").read_bytes())


def fetch():
    if FOLDER.exists():
        return
    FOLDER.parent.mkdir(exist_ok=True)
    with (FOLDER.parent / "github-schemas.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if FOLDER.exists():
            return
        with tempfile.TemporaryDirectory(dir=FOLDER.parent) as scratch:
            build(Path(scratch)).rename(FOLDER)


def build(scratch):
    rest = unpack(scratch, f"@octokit/openapi@{OPENAPI}", "generated/api.github.com.json")
    graph = json.loads(unpack(scratch, f"@octokit/graphql-schema@{GRAPHQL}", "schema.json"))
    built = scratch / "built"
    built.mkdir()
    (built / "graphql.json").write_text(json.dumps(without_descriptions(graph.get("data", graph))))
    for version in API_VERSIONS:
        (built / f"{version}.json").write_text(json.dumps(prune(at_version(json.loads(rest), version))))
    return built


def unpack(scratch, package, path):
    """One file of a package. Installing the whole of it would take 400 MB."""
    folder = Path(tempfile.mkdtemp(dir=scratch))
    npm._npm("pack", package, "--pack-destination", folder)
    with tarfile.open(next(folder.iterdir())) as archive:
        member = next(member for member in archive if member.name == f"package/{path}")
        return archive.extractfile(member).read()


def without_descriptions(node):
    if isinstance(node, list):
        return [without_descriptions(item) for item in node]
    if isinstance(node, dict):
        return {key: without_descriptions(value) for key, value in node.items() if key != "description"}
    return node


def at_version(node, version):
    """Apply the patches by which the description says what a later API version changes."""
    if isinstance(node, list):
        return [at_version(item, version) for item in node]
    if not isinstance(node, dict):
        return node
    for change in node.pop("x-github-breaking-changes", ()):
        if change["version"] <= version:
            apply = apply_steps if isinstance(change["patch"], list) else apply_merge
            apply(node, change["patch"])
    return {key: at_version(value, version) for key, value in node.items() if key != "examples"}


def apply_merge(node, patch):
    for key, value in patch.items():
        if value is None:
            node.pop(key, None)
        elif isinstance(value, dict) and isinstance(node.get(key), dict):
            apply_merge(node[key], value)
        else:
            node[key] = value


def apply_steps(node, steps):
    for step in steps:
        *parents, last = (part.replace("~1", "/") for part in step["path"].split("/")[1:])
        target = node
        for part in parents:
            target = target[int(part) if isinstance(target, list) else part]
        key = int(last) if isinstance(target, list) else last
        if step["op"] == "remove":
            del target[key]
        else:
            target[key] = step["value"]


def correct(schemas):
    """The few places where the description refuses what GitHub itself sends."""

    def at(name, *keys):
        return functools.reduce(
            lambda node, key: node.get("items", node)["properties"][key], keys, schemas[name]
        )

    account = at("installation", "account")
    account["anyOf"] = account.pop("allOf")
    at("pull-request-simple", "labels", "description")["nullable"] = True
    for name in ("issue", "nullable-issue"):
        at(name, "pull_request", "merged_at")["nullable"] = True
    for action in ("requested", "completed"):
        at(f"webhook-check-suite-{action}", "check_suite", "app", "events")["items"]["enum"] += NEWER_EVENTS


def prune(description):
    components = description["components"]
    correct(components["schemas"])

    def follow(node):
        kind, _, name = node.get("$ref", "").removeprefix("#/components/").partition("/")
        return components[kind][name] if name else node

    def payload(node):
        return json_schema(follow(node).get("content", {}).get("application/json", {}).get("schema"))

    def operation(node):
        parameters = map(follow, node.get("parameters", ()))
        return {
            "query": {p["name"]: json_schema(p["schema"]) for p in parameters if p["in"] == "query"},
            "body": payload(node.get("requestBody", {})),
            "replies": {status: payload(reply) for status, reply in node["responses"].items()},
        }

    return {
        "operations": {
            f"{method.upper()} {path}": operation(node)
            for path, methods in description["paths"].items()
            for method, node in methods.items()
        },
        "webhooks": {
            name: payload(node["post"]["requestBody"]) for name, node in description["x-webhooks"].items()
        },
        # Kept as text, so that only the few in use are ever parsed.
        "schemas": {name: json.dumps(json_schema(node)) for name, node in components["schemas"].items()},
    }


def json_schema(node):
    """An OpenAPI 3.0 schema as plain JSON Schema."""
    if isinstance(node, list):
        return [json_schema(item) for item in node]
    if not isinstance(node, dict):
        return node
    schema = {}
    for key, value in node.items():
        if key == "properties":
            schema[key] = {name: json_schema(child) for name, child in value.items()}
        elif key not in PROSE and not key.startswith("x-"):
            # GitHub's alternatives overlap, so "exactly one" would refuse its own examples.
            schema["anyOf" if key == "oneOf" else key] = json_schema(value)
    if not schema.pop("nullable", False):
        return schema
    if "type" in schema and not schema.keys() & {"allOf", "anyOf", "enum"}:
        return schema | {"type": [schema["type"], "null"]}
    return {"anyOf": [{"type": "null"}, schema]}
