import pytest

from dispatch.queue.model import CredentialRoom, Lane, MachineRoom, Preempt, ProjectRoom, Slot
from dispatch.queue.plan import paced_projects, plan, rows, where, why
from frontier.rules.levels import Level
from tests.unit.queue.fleets import HELD, entry, live, queue_of, room

LOW, NORMAL, HIGH, CRITICAL = Level
GPU = frozenset({"gpu"})
PARKED = CredentialRoom(parked=HELD)


def reasons(fleet, *entries):
    return [row.why.text for row in rows(queue_of(*entries), fleet, 0)]


def starts(fleet, *entries):
    return list(plan(queue_of(*entries), fleet, 0, explain=False))


def test_each_wait_has_its_reason_and_the_pass_goes_on():
    fleet = room(
        machines={"local": MachineRoom(2), "gpu-1": MachineRoom(2)},
        flocks={"nightly": {"local": 1}},
        projects={"acme/lib": ProjectRoom(outstanding={"acme/lib#1": 9, "acme/lib#2": 5, "acme/lib#3": 6})},
        live=[live(1, machine="gpu-1"), live(2, machine="gpu-1"), live(3, "acme/ops", flock="nightly")],
    )
    entries = entry(41, machine="gpu-1"), entry(52, flock="nightly"), entry(57, "acme/lib")
    shown = rows(queue_of(*entries, entry(63, "acme/web"), entry(64, "acme/web")), fleet, 0)
    assert [(row.pos, where(row.entry), row.why.text) for row in shown] == [
        (1, "machine gpu-1", "machine gpu-1 is full (2/2)"),
        (2, "flock nightly", "flock nightly is full"),
        (3, "flock default", "paced by acme/lib#5, #6, #9"),
        (4, "flock default", "next pass: local has room"),
        (5, "flock default", "flock default is full"),
    ]


@pytest.mark.parametrize(
    ("given", "code", "text"),
    [
        ({"machine": "gpu-1"}, "not_connected", "machine gpu-1 is not connected"),
        ({"tags": GPU}, "not_connected", "machine gpu-1 is not connected"),
        (
            {"thread_machine": "gpu-1", "pinned_by_preemption": True},
            "not_connected",
            "machine gpu-1 is not connected",
        ),
        ({"machine": "local", "tags": GPU}, "no_tags", "machine local lacks tag gpu"),
        ({"tags": GPU | {"arm"}}, "no_tags", "no machine in flock default has tags arm, gpu"),
        ({"machine": "gone"}, "no_machine", "machine gone is not in the config"),
        ({"flock": "gone"}, "no_machine", "flock gone is not in the config"),
        ({"flock": "nightly", "machine": "local"}, "no_machine", "machine local is not in flock nightly"),
        ({"credential": "spare"}, "credential", "machine local has no key for credential spare"),
        ({"credential": "gone"}, "credential", "credential gone is not in the config"),
        ({"not_before": 90}, "retry_delay", "retry delay until 00:01:30 UTC"),
        ({"project": "acme/old"}, "inactive", "acme/old is inactive"),
        ({"veto": HELD, "now": True, "machine": "local"}, *HELD[:2]),
        ({"project": "acme/old", "lane": Lane.TARGETED}, "next_pass", "next pass: local has room"),
    ],
)
def test_the_reason_names_what_is_missing(given, code, text):
    fleet = room(
        machines={
            "local": MachineRoom(1, credentials=frozenset({"main"})),
            "gpu-1": MachineRoom(1, tags=GPU, connected=False),
        },
        credentials={"main": CredentialRoom(), "spare": CredentialRoom()},
        flocks={"nightly": {"gpu-1": 1}},
        projects={"acme/old": ProjectRoom(active=False)},
    )
    [decision] = plan(queue_of(entry(1, **given)), fleet, 0)
    assert why(decision)[:2] == (code, text)


def test_jobs_and_critical_entries_leave_the_general_slots_to_others():
    fleet = room(machines={"local": MachineRoom(1, job_slots=1, burst=1)})
    started = starts(fleet, entry(1, level=CRITICAL), entry(2, job=True), entry(3), entry(4, job=True))
    assert [(one.entry.number, one.slot) for one in started] == [(1, "burst"), (2, "job"), (3, "general")]


def test_only_turns_use_the_reserve_and_only_once_general_slots_are_full():
    turns = [entry(number, lane=Lane.INTERACTIVE) for number in (1, 2, 3)]
    assert [one.slot for one in starts(room(reserve=1), *turns)] == [Slot.GENERAL, Slot.RESERVE]
    assert starts(room(0, reserve=1), entry(1, level=CRITICAL), entry(2, lane=Lane.TARGETED)) == []


def test_an_entry_prefers_its_home_and_then_the_emptiest_machine():
    fleet = room(machines={"local": MachineRoom(1), "gpu-1": MachineRoom(3), "gpu-2": MachineRoom(2)})
    started = starts(
        fleet, entry(1, thread_machine="local"), entry(2, thread_machine="local"), entry(3), entry(4)
    )
    assert [one.machine for one in started] == ["local", "gpu-1", "gpu-1", "gpu-2"]


def test_now_starts_past_every_limit_and_then_counts():
    fleet = {"flocks": {"nightly": {"local": 0}}, "projects": {"acme/app": ProjectRoom(pacing=1)}}
    urgent = entry(2, now=True, machine="local", flock="nightly", preempt=True, level=CRITICAL)
    assert reasons(
        room(live=[live(1, level=LOW)], **fleet), urgent, entry(3, "acme/lib", machine="local")
    ) == [
        "next pass: local has room",
        "machine local is full (2/1)",
    ]


def test_pacing_counts_each_issue_once_and_no_turn():
    fleet = room(
        9,
        projects={"acme/app": ProjectRoom(outstanding={"acme/app#1": 11, "acme/app#2": None})},
        live=[live(1), live(9, lane=Lane.INTERACTIVE)],
    )
    assert reasons(fleet, entry(3), entry(4), entry(5, paced=False))[:3] == [
        "next pass: local has room",
        "paced by acme/app#2, #3, #11",
        "next pass: local has room",
    ]


def test_an_issue_is_not_paced_by_its_own_pull_request():
    fleet = room(projects={"acme/app": ProjectRoom(pacing=1, outstanding={"acme/app#2": 12})})
    assert [one.entry.number for one in starts(fleet, entry(1), entry(2))] == [2]


@pytest.mark.parametrize(
    ("waiting", "more", "paced"),
    [
        (entry(3), {}, {"acme/app": (11, 12)}),
        (entry(3), {"fleet_hold": HELD, "slots": 0}, {"acme/app": (11, 12)}),
        (entry(3, veto=HELD), {}, {}),
        (entry(3, paced=False), {}, {}),
        (entry(2), {}, {}),
        (entry(3), {"credentials": {"main": PARKED}}, {}),
        (entry(3), {"live": [live(7), live(8)]}, {}),
    ],
)
def test_a_project_is_paced_when_only_its_pull_requests_hold_its_work(waiting, more, paced):
    projects = {"acme/app": ProjectRoom(pacing=2, outstanding={"acme/app#1": 12, "acme/app#2": 11})}
    assert paced_projects(queue_of(waiting), room(projects=projects, **more), 0) == paced


@pytest.mark.parametrize(
    ("main", "spare", "taken"),
    [
        (CredentialRoom("spare"), CredentialRoom(), ["main", "main"]),
        (CredentialRoom("spare", HELD), CredentialRoom(), ["spare", "spare"]),
        (CredentialRoom("spare", HELD, probing=True), CredentialRoom(), ["main", "spare"]),
        (CredentialRoom(None, HELD, probing=True), CredentialRoom(), ["main"]),
        (CredentialRoom("spare", HELD), CredentialRoom("main", HELD), []),
    ],
)
def test_a_parked_credential_hands_over_to_its_fallback(main, spare, taken):
    fleet = room(2, credentials={"main": main, "spare": spare})
    assert [one.credential for one in starts(fleet, entry(1), entry(2))] == taken


def test_preemption_pauses_the_newest_low_run_that_can_be_resumed():
    runs = [live(1, level=LOW), live(2, level=LOW), live(3, level=LOW, resumable=False), live(4)]
    urgent = [entry(number, level=CRITICAL, preempt=True) for number in (5, 6, 7)]
    assert reasons(room(4, live=runs), *urgent) == [
        "next pass: pauses acme/app#2 on local",
        "next pass: pauses acme/app#1 on local",
        "flock default is full",
    ]


def test_preemption_is_asked_for_at_critical_and_comes_after_burst():
    runs = [live(1, level=LOW)]
    assert starts(room(live=runs), entry(2, level=CRITICAL), entry(3, level=HIGH, preempt=True)) == []
    urgent = [entry(number, level=CRITICAL, preempt=True) for number in (2, 3)]
    started = starts(room(machines={"local": MachineRoom(1, burst=1)}, live=runs), *urgent)
    assert [isinstance(one, Preempt) for one in started] == [False, True]


def test_no_run_is_paused_unless_that_makes_room():
    fleet = room(2, flocks={"nightly": {"local": 1}}, live=[live(1, flock="nightly"), live(2, level=LOW)])
    assert starts(fleet, entry(3, level=CRITICAL, preempt=True, flock="nightly")) == []
