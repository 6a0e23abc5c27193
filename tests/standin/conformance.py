"""Judges requests, replies and webhooks by GitHub's OpenAPI description. Each check returns complaints."""

import functools
import json
import re

import jsonschema_rs

from tests.standin import schemas

REFERENCE = re.compile(r'"#/components/schemas/([^"]+)"')
# GitHub puts these in its own Link headers, whatever the operation lists.
PAGING = {"page", "per_page", "after"}


def operation(version, name):
    return schemas.load(version)["operations"].get(name)


def describes(method, path):
    """Whether GitHub has this endpoint at all."""
    patterns = (
        re.sub(r"\{\w+\}", "[^/]+", name) for name in schemas.load(schemas.API_VERSIONS[0])["operations"]
    )
    return any(re.fullmatch(pattern, f"{method} {path}") for pattern in patterns)


@functools.cache
def validator(version, *path):
    description = schemas.load(version)
    root = functools.reduce(dict.get, path, description)
    needed, waiting = {}, REFERENCE.findall(json.dumps(root))
    while waiting:
        name = waiting.pop()
        if name not in needed:
            needed[name] = json.loads(description["schemas"][name])
            waiting += REFERENCE.findall(description["schemas"][name])
    return jsonschema_rs.Draft7Validator({"allOf": [root or {}], "components": {"schemas": needed}})


def complaints(value, version, *path):
    judge = validator(version, *path)
    if judge.is_valid(value):
        return []
    return list(dict.fromkeys(causes(judge.iter_errors(value))))[:8]


def causes(errors):
    """Of several alternatives, the one that came nearest to fitting explains most."""
    for error in errors:
        if alternatives := getattr(error.kind, "context", None):
            explained = (list(causes(each)) for each in alternatives)
            yield from min(explained, key=lambda said: (said[0].endswith('type "null"'), len(said)))
        else:
            yield f"/{'/'.join(map(str, error.instance_path))}: {error.message[-200:]}"


def of_body(version, name, body):
    return complaints(body, version, "operations", name, "body")


def of_extras(version, name, query, body):
    """What GitHub would silently ignore, and the caller surely meant to count."""
    described = operation(version, name)
    found = [f"unknown parameter {key!r}" for key in query.keys() - described["query"].keys() - PAGING]
    for key, value in query.items():
        if value not in described["query"].get(key, {}).get("enum", [value]):
            found.append(f"{key} cannot be {value!r}")
    if isinstance(body, dict) and (known := (described["body"] or {}).get("properties")):
        found += [f"unknown key {key!r}" for key in body.keys() - known.keys()]
    return found


def of_reply(version, name, status, body):
    if str(status) not in operation(version, name)["replies"]:
        return [f"status {status} is not described"]
    return complaints(body, version, "operations", name, "replies", str(status))


def of_webhook(event, payload):
    name = "-".join(filter(None, [event, payload.get("action")])).replace("_", "-")
    version = schemas.API_VERSIONS[0]
    if name not in schemas.load(version)["webhooks"]:
        return ["no such webhook is described"]
    return complaints(payload, version, "webhooks", name)
