"""`/metrics`. Every figure is read when it is asked for, so an idle server pays nothing."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from prometheus_client import PROCESS_COLLECTOR, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from starlette.responses import Response

from bot.api.operation import ApiCall, operation
from dispatch.views.fleet import FleetState, Status
from dispatch.views.needs import Need, NeedKind
from dispatch.views.panel import Views

if TYPE_CHECKING:
    from bot.app import App

Samples = Mapping[tuple[object, ...], float]


@dataclass(frozen=True)
class MetricsCollector:
    metrics: Iterable[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


@operation("GET", "/metrics", media_type="text/plain")
async def metrics(call: ApiCall) -> Response:
    """Figures in Prometheus's text format."""
    asked = time.perf_counter()
    await asyncio.sleep(0)
    lag = _one("event_loop_lag_seconds", "One turn of the loop, at this scrape.", time.perf_counter() - asked)
    needs, now = await call.views.needs.find(), call.views.fleet.status()
    figures = [
        *_fleet(now),
        *_needs(needs),
        *_places(now),
        *_work(call.views, call.app.dispatcher.clock.now()),
        *_github(call.app),
        lag,
    ]
    text = generate_latest(MetricsCollector([*figures, *PROCESS_COLLECTOR.collect()]))
    return Response(text, media_type=CONTENT_TYPE_PLAIN_0_0_4)


def _fleet(now: Status) -> Iterator[Metric]:
    states: Samples = {(state,): state == now.state for state in get_args(FleetState)}
    yield _family("fleet_state", "1 for the state that the fleet is in.", "state", states)
    yield _one("problems", "What holds the whole fleet, or is wrong with its set-up.", len(now.problems))
    yield _one("credentials_parked", "Credentials that cannot serve.", len(now.parked))
    yield _one("queue_length", "Entries that wait.", now.queued)
    yield _one("spent_today_usd", "Spent over the last 24 hours.", now.spent_today_usd)
    yield _one("daily_budget_usd", "The most to spend over 24 hours.", now.daily_budget_usd)


def _needs(needs: Iterable[Need]) -> Iterator[Metric]:
    kinds = Counter(need.kind for need in needs)
    yield _one("tasks_needing_a_person", "The rows of Needs a person.", kinds.total())
    by_kind: Samples = {(kind,): kinds[kind] for kind in NeedKind}
    yield _family("needs", "The rows of Needs a person, by their kind.", "kind", by_kind)


def _places(now: Status) -> Iterator[Metric]:
    machines, projects = now.machines, now.projects
    slots: Samples = {
        (each.name, kind): count
        for each in machines
        for kind, count in (("general", each.max_agents), ("job", each.job_slots), ("burst", each.burst))
    }
    yield _family("slots", "A Machine's slots.", "machine kind", slots)
    yield _family("slots_used", "Live Runs.", "machine", {(each.name,): each.running for each in machines})
    connected: Samples = {(each.name,): each.connected for each in machines}
    yield _family("machine_connected", "1 while the Machine is connected.", "machine", connected)
    faults: Samples = {(each.name,): bool(each.note) for each in projects}
    yield _family("project_held", "1 while a fault or a budget holds the Project.", "project", faults)
    pulls: Samples = {(each.name,): len(each.pulls) for each in projects}
    yield _family("outstanding_pull_requests", "Pull requests that are Landing.", "project", pulls)


def _work(views: Views, now: float) -> Iterator[Metric]:
    rows = views.queue.planned()
    waiting: Samples = Counter((row.entry.lane, row.level, row.why.code) for row in rows)
    yield _family("queue_entries", "Entries that wait, and why.", "lane level reason", waiting)
    longest = max(int(now - min((row.entry.since for row in rows), default=now)), 0)
    yield _one("queue_longest_wait_seconds", "The longest that an entry has waited.", longest)
    totals = views.runs.totals()
    runs: Samples = {(outcome,): count for outcome, count, _ in totals}
    yield _family("runs_total", "Runs that have ended.", "outcome", runs)
    results: Samples = {(result,): count for result, count in views.history.counts(None, 0).items()}
    yield _family("results", "All that History lists, by what became of the work.", "result", results)
    yield _one("spent_usd_total", "The cost of the Runs that have ended.", sum(cost for *_, cost in totals))


def _github(app: "App") -> Iterator[Metric]:
    github = app.dispatcher.frontier.github
    requests: Samples = {(code,): count for code, count in github.requests.items()}
    yield _family("github_requests_total", "Requests to GitHub; status 0 is no answer.", "status", requests)
    quotas = {
        (owner, resource): quota
        for owner, client in github.clients.items()
        for resource, quota in client.budget.quotas.items()
    }
    remaining: Samples = {key: quota.remaining for key, quota in quotas.items()}
    yield _family("github_quota_remaining", "What is left of a rate limit.", "owner resource", remaining)
    limits: Samples = {key: quota.limit for key, quota in quotas.items()}
    yield _family("github_quota_limit", "A rate limit's size.", "owner resource", limits)
    answered: Samples = {(code,): count for code, count in app.webhook.answered.items()}
    yield _family("webhooks_total", "Deliveries, by the status of their answer.", "status", answered)


def _one(name: str, text: str, value: float) -> Metric:
    return _family(name, text, "", {(): value})


def _family(name: str, text: str, labels: str, samples: Samples) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"hostler_{name}", text, labels=labels.split())
    for values, value in samples.items():
        family.add_metric([str(each) for each in values], value)
    return family
