import random

import pytest

from frontier.rules.graph import DependencyGraph
from frontier.rules.history import Ledger
from frontier.rules.issue import Details, Fate, Issue
from frontier.rules.issue_status import Approval
from frontier.rules.labels import NONE, Label
from frontier.rules.refs import Ref


def ref(number):
    return Ref("acme/app", number)


def issue(number, fate=Fate.OPEN, approved=True, modifiers=NONE, **links):
    ledger = Ledger(approval=Approval("writer", 1) if approved else None, modifiers=modifiers)
    return Issue(ref(number), fate, details=Details(ledger, 0, NONE, **links))


def graph_of(issues):
    graph = DependencyGraph()
    graph.known.watched["acme/app"] = 0
    change(graph, *issues)
    return graph


def change(graph, *issues):
    graph.known.issues.update({each.ref: each for each in issues})
    return graph.update([each.ref for each in issues])


def chain(depth):
    return [issue(1), *(issue(n, written=(ref(n - 1),)) for n in range(2, depth + 1))]


def test_urgency_reaches_the_end_of_a_chain_5000_deep():
    graph = graph_of(chain(5000))
    change(graph, issue(5000, written=(ref(4999),), modifiers=Label.CRITICAL))
    assert (graph.held(ref(1)), graph.inherited(ref(1))) == (None, Label.CRITICAL)


def test_a_cycle_5000_long_is_found_and_its_description_stays_short():
    graph = graph_of(chain(5000))
    change(graph, issue(1, written=(ref(5000),)))
    assert graph.held(ref(2500)).code == "cycle"
    assert "and 4800 more" in graph.held(ref(2500)).text
    change(graph, issue(1))
    assert graph.held(ref(2500)).code == "blocked"


def test_closing_the_end_of_a_chain_judges_only_its_neighbour():
    graph = graph_of(chain(5000))
    assert change(graph, issue(1, Fate.DONE)) == {ref(1), ref(2)}
    assert graph.held(ref(2)) is None


def test_a_cycle_does_not_keep_its_own_urgency_alive():
    urgent = issue(3, written=(ref(1),), modifiers=Label.NEXT)
    graph = graph_of([issue(1, written=(ref(2),)), issue(2, written=(ref(1),)), urgent])
    assert graph.inherited(ref(2)) == Label.NEXT
    change(graph, issue(3, written=(ref(1),)))
    assert graph.inherited(ref(1)) == graph.inherited(ref(2)) == NONE


def test_a_child_that_waits_for_its_own_plan_is_a_cycle():
    graph = graph_of([issue(1), issue(2, named_parent=ref(1), written=(ref(1),))])
    assert graph.held(ref(2)).code == "cycle"


def test_duplicates_of_each_other_hold_what_waits_for_them():
    pair = [Issue(ref(n), Fate.DUPLICATE, successor=ref(3 - n)) for n in (1, 2)]
    assert graph_of([*pair, issue(3, written=(ref(1),))]).held(ref(3)).code == "duplicate"


def random_issue(dice, number, count):
    def others(most):
        return tuple({ref(dice.randrange(count)) for _ in range(dice.randint(0, most))} - {ref(number)})

    made = issue(
        number,
        dice.choice([Fate.OPEN] * 6 + [Fate.DONE, Fate.NOT_PLANNED, Fate.DUPLICATE]),
        approved=dice.random() < 0.8,
        modifiers=dice.choice([NONE] * 4 + [Label.NEXT, Label.HIGH, Label.HOLD]),
        written=others(2),
        blocks=others(1) if dice.random() < 0.3 else (),
        named_parent=next(iter(others(1)), None) if dice.random() < 0.4 else None,
    )
    made.successor = next(iter(others(1)), None) if made.fate is Fate.DUPLICATE else None
    return made


def conclusions(graph):
    return {
        each: (graph.held(each), graph.inherited(each), verdict.hold_from, verdict.blockers)
        for each, verdict in graph.verdicts.items()
    }


@pytest.mark.parametrize("seed", range(10))
def test_judging_change_by_change_equals_judging_afresh_and_reports_every_difference(seed):
    dice, count, graph = random.Random(seed), 12, graph_of([])
    for _ in range(150):
        before = conclusions(graph)
        reported = change(graph, *(random_issue(dice, dice.randrange(count), count) for _ in range(2)))
        after = conclusions(graph)
        assert after == conclusions(graph_of(list(graph.known.issues.values())))
        assert {each for each in before | after if before.get(each) != after.get(each)} <= reported
