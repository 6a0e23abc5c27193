from dataclasses import replace
from math import inf

import pytest

from dispatch.queue.model import Lane, ProjectPolicy, Start
from dispatch.queue.moves import first_among_low, move, pos_before, relevel
from dispatch.queue.plan import plan, rows
from dispatch.refusal import Refusal
from frontier.rules.levels import Level
from tests.unit.queue.fleets import HELD, entry, order, queue_of, room

LOW, NORMAL, HIGH, CRITICAL = Level
URGENT_LIB = {"acme/lib": ProjectPolicy(priority=10)}


def put_at(queue, number, pos, now=0):
    for one in move(queue, now, f"acme/app#{number}", pos).entries:
        queue.put(one)
    return queue.get(f"acme/app#{number}")


def test_the_order_is_lane_then_level_then_the_fleets_own():
    entries = [
        entry(9, level=CRITICAL),
        entry(8, lane=Lane.TARGETED, since=1),
        entry(7, lane=Lane.TARGETED, since=2),
        entry(10, lane=Lane.INTERACTIVE, level=HIGH),
        entry(11, level=HIGH),
        entry(12, "acme/lib"),
        entry(6, continuing=True),
        entry(5, next=True),
        entry(2),
        entry(3),
        entry(1, "acme/lib", level=LOW),
    ]
    assert order(queue_of(*reversed(entries), projects=URGENT_LIB), 2) == [one.number for one in entries]


@pytest.mark.parametrize(
    ("given", "level"),
    [
        ({"level": NORMAL, "flock": "nightly", "machine": "gpu-1"}, NORMAL),
        ({"flock": "nightly", "machine": "gpu-1"}, LOW),
        ({"machine": "gpu-1"}, CRITICAL),
        ({}, HIGH),
        ({"level": LOW, "floor": HIGH}, HIGH),
        ({"level": CRITICAL, "floor": HIGH}, CRITICAL),
    ],
)
def test_the_level_is_the_first_that_is_given(given, level):
    policy = {"flock_levels": {"nightly": LOW}, "machine_levels": {"gpu-1": CRITICAL}}
    assert queue_of(default=ProjectPolicy(level=HIGH), **policy).base_level(entry(1, **given)) is level


@pytest.mark.parametrize(
    ("given", "levels"),
    [
        ({"lane": Lane.TARGETED}, [LOW, NORMAL, HIGH, HIGH]),
        ({"job": True}, [LOW, NORMAL, HIGH, HIGH]),
        ({}, [LOW, NORMAL, NORMAL, NORMAL]),
        ({"job": True, "flock": "patient"}, [LOW, LOW, LOW, LOW]),
    ],
)
def test_an_entry_rises_a_level_after_each_wait(given, levels):
    queue = queue_of(entry(1, level=LOW, **given), flock_age_after={"patient": inf})
    shown = [rows(queue, room(), now)[0] for now in (1799, 1800, 3600, 10**6)]
    assert [(row.level, row.was) for row in shown] == [(one, LOW if one > LOW else None) for one in levels]


def test_an_entry_moved_to_the_top_stays_ahead_of_later_arrivals():
    queue = queue_of(entry(2), entry(3), projects=URGENT_LIB)
    assert put_at(queue, 3, 1).level is None
    queue.put(entry(1, "acme/lib", next=True))
    assert order(queue) == [3, 1, 2]


def test_a_place_holds_when_its_neighbour_has_gone():
    queue = queue_of(*map(entry, range(1, 6)))
    put_at(queue, 5, pos_before(queue, 0, "acme/app#5", "acme/app#3"))
    queue.discard("acme/app#3")
    assert order(queue) == [1, 2, 5, 4]


def test_a_moved_entry_rises_in_step_with_its_neighbours():
    queue = queue_of(*(entry(number, lane=Lane.TARGETED, since=500 * number) for number in (1, 2, 3)))
    put_at(queue, 3, 1, now=2000)
    assert [order(queue, now) for now in range(2000, 6000, 100)] == [[3, 1, 2]] * 40


def test_an_entry_moved_down_takes_that_level_though_it_has_waited_long_or_is_waited_for():
    queue = queue_of(entry(1, floor=HIGH), entry(2), entry(3, level=LOW, since=9000))
    assert put_at(queue, 1, 3, now=9000).level is LOW
    assert order(queue, 10_000) == [2, 3, 1]
    queue.put(replace(queue.get("acme/app#1"), floor=CRITICAL))
    assert order(queue, 10_000) == [1, 2, 3]


def test_suspend_goes_by_the_lane_that_an_entry_came_from():
    queue = queue_of(entry(1, lane=Lane.TARGETED), entry(2), entry(3))
    put_at(queue, 2, 1)
    put_at(queue, 1, 3)
    decisions = plan(queue, room(3, fleet_hold=HELD), 0)
    assert [(one.entry.number, isinstance(one, Start)) for one in decisions] == [
        (2, False),
        (3, False),
        (1, True),
    ]


def test_a_targeted_dispatch_outranks_an_earlier_move():
    queue = queue_of(entry(1), entry(2))
    queue.put(replace(put_at(queue, 1, 2), lane=Lane.TARGETED))
    assert order(queue) == [1, 2]


def test_a_new_level_keeps_an_entrys_place_among_its_peers():
    queue = queue_of(entry(1, level=HIGH), entry(2), entry(3, level=HIGH), entry(4))
    queue.put(relevel(queue, 0, "acme/app#2", HIGH))
    assert order(queue) == [1, 2, 3, 4]
    put_at(queue, 3, 1)
    queue.put(relevel(queue, 0, "acme/app#1", NORMAL))
    queue.put(relevel(queue, 0, "acme/app#3", NORMAL))
    assert order(queue) == [2, 3, 1, 4]


def test_a_lowered_entry_ages_afresh():
    queue = queue_of(entry(1), entry(2))
    queue.put(relevel(queue, 9000, "acme/app#1", LOW))
    assert (order(queue, 10_799), order(queue, 10_800)) == ([2, 1], [1, 2])


def test_an_entry_that_is_no_longer_critical_goes_back_to_its_lane():
    queue = queue_of(entry(1, level=CRITICAL), entry(2, lane=Lane.TARGETED), entry(3))
    assert put_at(queue, 3, 1).level is CRITICAL
    queue.put(relevel(queue, 0, "acme/app#3", HIGH))
    assert order(queue) == [1, 2, 3]


def test_a_preempted_entry_goes_first_among_the_low_ones():
    queue = queue_of(entry(1), entry(2, level=LOW, since=9000), entry(3, level=LOW, since=9000))
    put_at(queue, 3, 2, now=9000)
    queue.put(first_among_low(queue, 9000, entry(4, level=LOW)))
    assert order(queue, 9000) == [1, 4, 3, 2]


@pytest.mark.parametrize(
    ("number", "pos", "message"),
    [(7, 1, "not_queued: acme/app#7"), (1, 0, "from 1 to 2"), (1, 3, "unknown_position.*from 1 to 2")],
)
def test_a_move_that_cannot_be_made_says_what_can(number, pos, message):
    with pytest.raises(Refusal, match=message):
        put_at(queue_of(entry(1), entry(2)), number, pos)
