import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.webhooks.hints import EVENTS, Malformed, WebhookHeaders, hints_for
from frontier.hints import Hint

OWN, OTHER = {"id": 7}, {"id": 8}
HOSTLER = {"login": "hostler[bot]"}
LIB = {"full_name": "Acme/Lib"}
ONE, TWO = {"number": 1}, {"number": 2}
COMMIT = Hint("commit", "acme/app", detail="abc")
PULL = Hint("pull", "acme/app", 2)
OWN_PULL = {"pull_request": TWO, "sender": HOSTLER}


def hints(event, **payload):
    payload = {"repository": {"full_name": "Acme/App"}, "sender": {"login": "writer"}} | payload
    return hints_for(WebhookHeaders(event, "guid", OWN["id"], HOSTLER["login"]), json.dumps(payload).encode())


def check(app):
    return {"id": 5, "head_sha": "abc", "external_id": "acme/app#1", "app": app}


@pytest.mark.parametrize(
    ("event", "payload", "expected"),
    [
        ("issues", {"action": "labeled", "issue": ONE}, [Hint("issue", "acme/app", 1)]),
        ("issues", {"action": "invented_later", "issue": ONE}, [Hint("issue", "acme/app", 1)]),
        ("issues", {"action": "labeled", "issue": ONE, "sender": HOSTLER}, []),
        ("issues", {"action": "closed", "issue": ONE, "sender": HOSTLER}, [Hint("issue", "acme/app", 1)]),
        ("issue_comment", {"action": "created", "issue": ONE, "sender": HOSTLER}, []),
        ("issues", {"action": "pinned", "issue": ONE}, []),
        (
            "issues",
            {"action": "transferred", "issue": ONE, "changes": {"new_issue": TWO, "new_repository": LIB}},
            [Hint("issue", "acme/app", 1), Hint("issue", "acme/lib", 2)],
        ),
        (
            "issue_comment",
            {"action": "created", "issue": ONE | {"pull_request": {}}},
            [Hint("comment", "acme/app", 1)],
        ),
        ("issue_comment", {"action": "edited", "issue": ONE}, [Hint("comment", "acme/app", 1)]),
        ("issue_comment", {"action": "edited", "issue": ONE, "sender": HOSTLER}, []),
        (
            "issue_dependencies",
            {
                "action": "blocked_by_added",
                "blocked_issue": ONE,
                "blocking_issue": TWO,
                "blocking_issue_repo": LIB,
            },
            [Hint("issue", "acme/app", 1)],
        ),
        (
            "issue_dependencies",
            {
                "action": "blocking_added",
                "blocked_issue": ONE,
                "blocking_issue": TWO,
                "blocked_issue_repo": LIB,
            },
            [Hint("issue", "acme/lib", 1)],
        ),
        (
            "sub_issues",
            {"action": "sub_issue_added", "parent_issue": ONE, "sub_issue": TWO, "sub_issue_repo": LIB},
            [Hint("issue", "acme/app", 1), Hint("issue", "acme/lib", 2)],
        ),
        ("pull_request", {"action": "closed", "pull_request": TWO}, [PULL]),
        ("pull_request", {"action": "synchronize", "pull_request": TWO, "after": "abc"}, [PULL]),
        ("pull_request", OWN_PULL | {"action": "opened"}, []),
        ("pull_request", OWN_PULL | {"action": "edited", "changes": {"body": {"from": ""}}}, []),
        ("pull_request", OWN_PULL | {"action": "edited", "changes": {"base": {"ref": {}}}}, [PULL]),
        ("pull_request", OWN_PULL | {"action": "dequeued"}, [PULL]),
        ("pull_request", OWN_PULL | {"action": "synchronize", "after": "abc"}, [PULL._replace(detail="abc")]),
        ("pull_request", OWN_PULL | {"action": "closed"}, [PULL._replace(detail="closed")]),
        ("pull_request", {"action": "review_requested", "pull_request": TWO}, []),
        ("pull_request_review", {"action": "submitted", "pull_request": TWO}, [Hint("pull", "acme/app", 2)]),
        ("check_run", {"action": "completed", "check_run": check(OTHER)}, [COMMIT]),
        ("check_run", {"action": "completed", "check_run": check(None)}, [COMMIT]),
        ("check_run", {"action": "completed", "check_run": check(OWN)}, []),
        ("check_run", {"action": "rerequested", "check_run": check(OWN)}, [COMMIT]),
        ("check_suite", {"action": "completed", "check_suite": check(OTHER)}, [COMMIT]),
        ("status", {"sha": "abc"}, [COMMIT]),
        ("push", {"ref": "refs/heads/release/1"}, [Hint("push", "acme/app", detail="release/1")]),
        ("push", {"ref": "refs/tags/v1"}, []),
        ("repository", {"action": "renamed"}, [Hint("projects")]),
        ("installation", {"action": "suspend", "repository": None}, [Hint("projects")]),
        ("installation_repositories", {"action": "added"}, [Hint("projects")]),
        ("star", {"action": "created"}, []),
    ],
)
def test_a_delivery_says_where_to_look(event, payload, expected):
    assert hints(event, **payload) == expected


def test_only_a_button_of_hostlers_own_check_is_a_click():
    click = {"action": "requested_action", "requested_action": {"identifier": "retry"}}
    (hint,) = hints("check_run", check_run=check(OWN), **click)
    assert hint[:3] == ("button", "acme/app", 5)
    assert json.loads(hint.detail) == {
        "identifier": "retry",
        "external_id": "acme/app#1",
        "sender": "writer",
        "delivery": "guid",
    }
    assert hints("check_run", check_run=check(OTHER), **click) == []


def test_the_manifest_asks_for_exactly_the_events_that_are_read():
    manifest = yaml.safe_load((Path(__file__).parents[3] / "app-manifest.yml").read_text())
    assert set(manifest["default_events"]) == EVENTS.keys() - {"installation", "installation_repositories"}


KEYS = st.sampled_from(
    ["repository", "full_name", "issue", "number", "action", "ref", "sha", "check_run", "id"]
)
VALUES = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda inner: st.dictionaries(KEYS, inner), max_leaves=8
)


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(sorted(EVENTS)), st.binary(max_size=20) | VALUES.map(lambda one: json.dumps(one).encode())
)
def test_any_body_gives_hints_or_is_called_malformed(event, body):
    try:
        found = hints_for(WebhookHeaders(event, "", 7, None), body)
    except Malformed as error:
        found = str(error)
    assert isinstance(found, list) or found.startswith(f"not a payload of the {event} event")


def test_a_link_that_names_only_one_end_is_a_hint_about_that_end():
    assert hints("sub_issues", parent_issue=ONE) == [Hint("issue", "acme/app", 1)]
    assert hints("issue_dependencies", blocking_issue=ONE) == []
