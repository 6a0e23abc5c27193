import random
from collections import Counter

from dispatch.queue.model import Lane, Preempt, Slot, Start, Wait
from dispatch.queue.moves import move, pos_before
from dispatch.queue.plan import plan, row, rows
from frontier.rules.levels import Level
from tests.unit.queue import oracle
from tests.unit.queue.fleets import entry, queue_of, random_entry, random_policy, random_room, room


def random_queue(dice, size=30):
    return queue_of(*(random_entry(dice, number) for number in range(size)), **random_policy(dice))


def keys(queue, now):
    return [filed.entry.key for filed in queue.in_order(now)]


def test_the_order_is_right_at_any_time_as_entries_come_and_go():
    for seed in range(40):
        dice = random.Random(seed)
        queue = random_queue(dice)
        for _ in range(10):
            queue.put(random_entry(dice, dice.randrange(30, 10_000)))
            queue.discard(dice.choice(list(queue)).key)
            now = dice.randrange(0, 7000, 100)
            expected = oracle.in_order(queue, queue.policy, now)
            assert [(row.entry, row.level) for row in rows(queue, room(), now)] == [
                (one, oracle.level_of(one, queue.policy, now)) for one in expected
            ], seed


def test_the_entries_that_read_next_pass_are_those_that_it_starts():
    for seed in range(400):
        dice = random.Random(seed)
        queue, fleet, now = random_queue(dice), random_room(dice), dice.randrange(5000)
        promised = [
            (row.entry, row.why.text) for row in rows(queue, fleet, now) if "has room" in row.why.text
        ]
        started = list(plan(queue, fleet, now, explain=False))
        assert started == [one for one in plan(queue, fleet, now) if not isinstance(one, Wait)], seed
        assert promised == [
            (one.entry, f"next pass: {one.machine} has room") for one in started if isinstance(one, Start)
        ], seed


def test_one_row_reads_as_it_does_in_the_whole_queue():
    for seed in range(150):
        dice = random.Random(seed)
        queue, fleet, now = random_queue(dice), random_room(dice), dice.randrange(5000)
        assert [row(queue, fleet, now, key) for key in keys(queue, now)] == rows(queue, fleet, now), seed
    assert row(queue, fleet, now, "acme/app#404") is None


def test_a_pass_starts_all_that_fits_and_pauses_only_resumable_low_runs():
    seen = Counter()
    for seed in range(600):
        dice = random.Random(seed)
        queue, fleet, now = random_queue(dice), random_room(dice), dice.randrange(5000)
        allowed = oracle.Pass(fleet, now)
        for decision in plan(queue, fleet, now):
            start, victim = decision if isinstance(decision, Preempt) else (decision, None)
            seats, victims = (
                allowed.seats(start.entry, start.level),
                allowed.victims(start.entry, start.level),
            )
            if isinstance(decision, Wait):
                assert (seats, victims) == (set(), []), seed
                seen[decision.why.code] += 1
                continue
            if victim:
                assert not seats, seed
                there = [run for run in victims if run.machine == start.machine]
                assert victim == max(there, key=lambda run: run.started), seed
                seats = allowed.seats(start.entry, start.level, without=victim)
            assert start[2:] in seats, seed
            assert start.slot is not Slot.RESERVE or {slot for _, slot, _ in seats} == {Slot.RESERVE}, seed
            allowed.start(start, victim)
            seen["preempt" if victim else start.slot] += 1
    reasons = [
        "full",
        "paced",
        "not_connected",
        "no_tags",
        "credential",
        "retry_delay",
        "inactive",
        "running",
    ]
    assert all(seen[kind] >= 10 for kind in [*Slot, "preempt", *reasons]), seen


def test_a_move_lands_where_it_says_and_leaves_the_others_in_order():
    for seed in range(60):
        dice = random.Random(seed)
        policy, now = random_policy(dice), 2000
        queue = queue_of(*(random_entry(dice, number) for number in range(12)), **policy)
        for arrival in range(100, 130):
            before = rows(queue, room(), now)
            key, other = (row.entry.key for row in dice.sample(before, 2))
            ahead_of_other = dice.random() < 0.5
            pos = pos_before(queue, now, key, other) if ahead_of_other else dice.randint(1, len(queue))
            moved = move(queue, now, key, pos)
            for one in moved.entries:
                queue.put(one)

            after = rows(queue, room(), now)
            landed, there = after.pop(pos - 1), before[pos - 1]
            assert (landed.entry.key, landed.pos, landed.level, landed.rank) == (key, *moved[1:]), seed
            assert (landed.level, landed.rank) == (there.level, there.rank), seed
            assert [row.entry for row in after] == [row.entry for row in before if row.entry.key != key], seed
            assert not ahead_of_other or after[pos - 1].entry.key == other, seed

            now += dice.choice([0, 0, 37.3, 400])
            if dice.random() < 0.2:
                queue.discard(other)
                queue.put(random_entry(dice, arrival))
        restarted = queue_of(*queue, **policy)
        assert keys(restarted, now) == keys(queue, now), seed


def test_a_low_targeted_entry_gets_past_an_endless_stream():
    for seed in range(10):
        dice = random.Random(seed)
        queue = queue_of(entry(0, lane=Lane.TARGETED, level=Level.LOW))
        for minute in range(1, 62):
            for number in (2 * minute, 2 * minute + 1):
                level = dice.choice([Level.NORMAL, Level.HIGH])
                queue.put(entry(number, lane=Lane.TARGETED, level=level, since=60 * minute))
            [start] = plan(queue, room(), 60 * minute, explain=False)
            queue.discard(start.entry.key)
            assert minute >= 30 or start.entry.number != 0
        assert "acme/app#0" not in queue
