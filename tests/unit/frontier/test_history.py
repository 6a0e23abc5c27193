import pytest

from frontier.rules.history import EventKind, IssueHistory, TimelineEvent, brought_up_to_date
from frontier.rules.issue_status import Approval, State
from frontier.rules.labels import NONE, Label

HOSTLER = "hostler[bot]"


def read(story, known=None):
    """Steps such as `writer +ready` or `stranger edited`, a second apart unless they open with `&`."""
    events, edits, labels, at = [], [], NONE, 100
    for step in story.split(", "):
        at += not step.startswith("&")
        who, what = step.lstrip("&").replace("hostler", HOSTLER).split()
        if what[0] in "+-":
            label = Label[what[1:].upper()]
            labels = labels | label if what[0] == "+" else labels & ~label
            events.append(
                TimelineEvent(at, EventKind.LABELED if what[0] == "+" else EventKind.UNLABELED, who, label)
            )
        else:
            (edits if what == "edited" else events).append(TimelineEvent(at, EventKind[what.upper()], who))
    return brought_up_to_date(
        known, IssueHistory("stranger", labels, events, edits), {"writer"}, HOSTLER, None
    )


@pytest.mark.parametrize(
    ("story", "approved_at"),
    [
        ("stranger edited, writer +ready", 102),
        ("writer +ready, &stranger edited", None),
        ("hostler +ready", None),
        ("writer +ready, hostler +blocked, hostler -ready, hostler +ready, hostler -blocked", 101),
        ("writer +ready, triager -ready, hostler +blocked", None),
        ("writer +ready, triager -ready, triager +ready", None),
        ("writer +ready, &writer -ready, &writer +ready", 101.001),
        ("writer +ready, hostler +in_progress, hostler -ready, writer +ready, writer -ready", 101),
        ("writer +ready, hostler +needs_info, hostler -ready, writer +ready, writer -needs_info", 104),
        ("writer +ready, hostler +needs_info, hostler -ready, triager +ready, triager -needs_info", None),
        ("writer +ready, hostler +ready_for_human, hostler -ready", None),
        ("writer closed, writer +ready, writer reopened", None),
    ],
)
def test_what_a_history_approves(story, approved_at):
    assert read(story).approval == (approved_at and Approval("writer", approved_at))


def test_an_edit_that_was_already_seen_comes_before_a_label_in_the_same_second():
    seen = read("writer +ready, stranger edited, &hostler -ready")
    assert read("writer +ready, stranger edited, &hostler -ready, &writer +ready", seen).approval


def test_only_a_new_store_takes_its_claim_from_hostlers_labels():
    story = "writer +ready, hostler +in_review, hostler -ready"
    assert read(story).claim is State.IN_REVIEW
    assert read(story, read("writer +ready")).claim is None


def test_reading_a_history_again_changes_nothing():
    story = "writer +ready, &writer -ready, &writer +ready, &triager +hold, &triager -hold, writer edited"
    assert read(story, read(story)) == read(story)
