"""A made-up month of Runs and merges, for the History page to draw."""

import random

from dispatch.store.ledger import MergeRecord, charge
from dispatch.store.records import Run
from frontier.rules.refs import Ref

DAY = 86400
ALIKE = {
    "activity": "implement",
    "workspace": "past",
    "lane": 2,
    "level": 1,
    "slot": "general",
}
ALIKE |= {
    "flock": "default",
    "machine": "local",
    "credential": "main",
    "base_branch": "main",
    "base": "0" * 40,
}


def invent_past(db, projects, now, count):
    """It ends a day ago, so that none of it counts against the daily budget."""
    chance = random.Random(7)
    with db.transaction():
        for place in range(count):
            ref = Ref(chance.choice(projects), 5000 + place)
            started = now - DAY - chance.triangular(3600, 28 * DAY, DAY)
            ended = started + chance.uniform(120, 1800)
            run = Run(
                id=f"past-{place}",
                **ref._asdict(),
                **ALIKE,
                waited=chance.expovariate(1 / 400),
                started=started,
                ended=ended,
                outcome="done" if chance.random() < 0.8 else "failed",
                cost_usd=chance.uniform(0.3, 4),
                deleted=True,
            )
            db.save(run)
            charge(db, run, run.cost_usd, ended)
            if run.outcome == "done":
                merged = {"pull": place, "title": "A change", "branch": "main", "cost_usd": run.cost_usd}
                db.append(MergeRecord(**ref._asdict(), **merged, at=ended))
