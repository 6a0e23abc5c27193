import random

from frontier.rules.citations import CITED
from frontier.rules.issue import Fate
from frontier.rules.issue_status import State, Together
from frontier.rules.ordering import Precedence
from tests.unit.frontier.test_graph import change, graph_of, issue, ref

BRANCH = "hostler/plan-1"


def child(number, *blockers, of=1, **more):
    return issue(number, named_parent=ref(of), written=tuple(map(ref, blockers)), **more)


def plan(*issues):
    return graph_of([issue(1, plan_branch=BRANCH), *issues])


def test_a_child_that_is_in_counts_as_done_only_inside_its_plan():
    graph = plan(child(2), child(3, 2), issue(9, written=(ref(2),)))
    assert graph.held(ref(3)).code == "blocked"
    change(graph, child(2, merged_into=BRANCH))
    assert (graph.held(ref(3)), graph.held(ref(9)).code) == (None, "blocked")
    assert graph.verdicts[ref(1)].left == (ref(3),)


def test_work_on_an_earlier_branch_of_the_plan_does_not_count():
    graph = plan(child(2, merged_into=BRANCH), child(3, 2))
    change(graph, issue(1, plan_branch=f"{BRANCH}-2"))
    assert graph.held(ref(3)).code == "blocked"


def test_a_sub_plan_is_in_with_its_children_and_the_outermost_plan_owns_the_branch():
    graph = plan(child(2, plan_branch="hostler/plan-2"), child(3, of=2), child(4, of=2), child(5, 2))
    assert graph.verdicts[ref(3)].together == Together(ref(1), BRANCH)
    change(graph, child(3, of=2, merged_into=BRANCH))
    assert graph.held(ref(5)).code == "blocked"
    change(graph, child(4, of=2, merged_into=BRANCH))
    assert graph.held(ref(5)) is None
    assert graph.held(ref(2)).text == "its children are in, and it lands with acme/app#1"


def test_a_stopped_child_is_waited_for_and_one_that_was_never_approved_is_not():
    stopped = child(2, approved=False)
    stopped.details.ledger.approved_at, stopped.details.ledger.claim = 1, State.READY_FOR_HUMAN
    graph = plan(stopped, child(3, approved=False), child(4, fate=Fate.DONE))
    assert graph.verdicts[ref(1)].left == (ref(2),)


def test_a_child_that_waits_for_its_plan_through_an_outside_issue_is_a_cycle():
    graph = plan(child(2), issue(9, written=(ref(2),)), child(3, 9))
    assert [graph.held(ref(n)) and graph.held(ref(n)).code for n in (1, 2, 3, 9)] == [
        "together",
        None,
        "cycle",
        "cycle",
    ]
    change(graph, issue(1))
    assert graph.held(ref(3)).code == "blocked"


def test_together_is_offered_only_while_all_that_is_awaited_is_a_merge_in_the_same_plan():
    def in_review(each):
        each.details.ledger.claim = State.IN_REVIEW
        return each

    graph = graph_of([issue(1), in_review(child(2)), child(3), in_review(issue(9))])
    change(graph, child(4, 2), child(5, 2, 3), child(6, 2, 9))
    assert ["`/dispatch together` on #1" in graph.held(ref(n)).text for n in (4, 5, 6)] == [
        True,
        False,
        False,
    ]


def citing(number, *cited, **more):
    return child(number, cites=tuple(map(ref, cited)), **more)


def test_a_child_goes_after_an_unfinished_sibling_that_it_cites():
    graph = graph_of([issue(1, plan_branch=BRANCH), issue(2), child(3), citing(4, 1, 2, 3)])
    assert graph.verdicts[ref(4)].waits_for == (ref(3),)
    for finished in (child(3, merged_into=BRANCH), child(3, fate=Fate.NOT_PLANNED), issue(3)):
        change(graph, finished)
        assert graph.held(ref(4)) is None
        change(graph, child(3))
        assert graph.held(ref(4)).code == "blocked"
    change(graph, issue(1))
    assert graph.held(ref(4)) is None


def test_a_child_that_comes_last_waits_for_the_approved_siblings_that_do_not_wait_for_it():
    last = child(2, order=(Precedence(2, None),))
    graph = plan(last, child(3), child(4, 2), child(5, approved=False), child(6, merged_into=BRANCH))
    assert graph.verdicts[ref(2)].waits_for == (ref(3),)
    change(graph, child(3, merged_into=BRANCH), child(7))
    assert graph.held(ref(2)).text.startswith("blocked by acme/app#7, since its description")
    change(graph, child(7, merged_into=BRANCH))
    assert graph.held(ref(2)) is None


def test_the_order_in_a_plans_text_outranks_a_mention_and_binds_only_its_children():
    graph = plan(child(2), citing(3, 2), issue(8), issue(9))
    change(graph, issue(1, plan_branch=BRANCH, order=(Precedence(2, 3), Precedence(2, 8), Precedence(9, 2))))
    assert [graph.verdicts[ref(n)].waits_for for n in (2, 3, 9)] == [(ref(3),), (), ()]


def test_an_inferred_wait_never_makes_a_cycle():
    dice, followed = random.Random(1), 0
    for _ in range(150):
        in_order = dice.sample(range(3, 11), 8)
        children = [
            child(
                number,
                *(earlier for earlier in in_order[:place] if dice.random() < 0.2),
                of=2 if place < 2 else 1,
                cites=tuple(ref(lower) for lower in range(2, number) if dice.random() < 0.3),
            )
            for place, number in enumerate(in_order)
        ]
        order = [Precedence(*dice.sample(in_order, 2)) for _ in range(dice.randrange(4))]
        order += [Precedence(number, None) for number in dice.sample(in_order, dice.randrange(3))]
        graph = graph_of([issue(1, plan_branch=BRANCH, order=tuple(order)), child(2)])
        for each in dice.sample(children, 8):
            change(graph, each)
        assert all(graph.held(each.ref) == graph.verdicts[each.ref].held for each in children), children
        followed += sum(
            blocker.source == CITED for each in children for blocker in graph.verdicts[each.ref].blockers
        )
    assert followed > 150
