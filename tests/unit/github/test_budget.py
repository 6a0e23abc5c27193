import pytest

from frontier.github.budget import Budget, CallCost, Quota, Urgency, endpoint_of

NOW = 1_000_000


def read(urgency, resource="core"):
    return CallCost(resource, urgency)


def creation(urgency=Urgency.LANDING):
    return CallCost("core", urgency, writes=True, creates=True)


def burst(budget, call, now):
    count = 0
    while budget.free_at(call) <= now:
        budget.spend(call, now)
        count += 1
    return count


@pytest.mark.parametrize(
    ("remaining", "least_urgent"),
    [(2000, "AUDIT"), (1000, "SWEEP"), (600, "PICK"), (300, "WRITE"), (1, "LANDING")],
)
def test_lower_urgencies_give_way_first(remaining, least_urgent):
    budget = Budget()
    budget.observe("core", Quota(5000, remaining, NOW + 600))
    assert max(each for each in Urgency if budget.free_at(read(each)) <= NOW).name == least_urgent


def test_a_spent_quota_lasts_until_its_reset_and_leaves_the_other_alone():
    budget = Budget()
    budget.observe("graphql", Quota(5000, 0, NOW + 600))
    assert budget.free_at(read(Urgency.LANDING, "graphql")) == NOW + 600
    assert budget.free_at(read(Urgency.AUDIT)) <= NOW


def test_a_reply_that_was_overtaken_gives_no_quota_back():
    budget = Budget()
    budget.observe("core", Quota(5000, 0, NOW + 600))
    budget.observe("core", Quota(5000, 4000, NOW + 600))
    assert budget.free_at(read(Urgency.PICK)) == NOW + 600


def test_content_comes_in_bursts_of_eighty_a_minute_and_five_hundred_an_hour():
    budget = Budget()
    assert [burst(budget, creation(), NOW + 62 * minute) for minute in range(8)] == [80] * 6 + [20, 0]
    assert budget.free_at(creation()) == NOW + 3602


def test_comments_leave_room_for_pull_requests():
    budget = Budget()
    assert burst(budget, creation(Urgency.WRITE), NOW) == 76
    assert burst(budget, creation(), NOW) == 4


def test_a_write_costs_five_of_the_minutes_points():
    budget = Budget()
    assert burst(budget, read(Urgency.SWEEP), NOW) == 765
    assert burst(budget, CallCost("core", Urgency.LANDING, writes=True), NOW) == 27


def test_refusals_that_name_no_time_double_the_pause():
    budget, call = Budget(), read(Urgency.PICK)
    assert budget.refused(call, None, NOW) == budget.refused(call, None, NOW + 1) == NOW + 60
    assert budget.refused(call, None, NOW + 60) == NOW + 180
    assert budget.refused(call, None, NOW + 9000) == NOW + 9060


def test_a_burst_of_labels_leaves_room_to_start_work():
    budget = Budget()
    burst(budget, CallCost("core", Urgency.WRITE, writes=True), NOW)
    assert burst(budget, read(Urgency.PICK), NOW) == 90


def test_a_minutes_points_are_counted_apart_for_each_endpoint_but_not_for_each_repository():
    def reading(path):
        return CallCost("core", Urgency.SWEEP, endpoint=endpoint_of("GET", path))

    budget = Budget()
    assert burst(budget, reading("/repos/acme/app/issues?state=all"), NOW) == 765
    assert burst(budget, reading("https://api.github.com/repositories/7/issues?page=2"), NOW) == 0
    assert budget.free_at(read(Urgency.SWEEP)) > NOW
    assert burst(budget, reading("/repos/acme/app/pulls/2"), NOW) == 765
