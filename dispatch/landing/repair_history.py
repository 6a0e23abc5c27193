"""What is remembered of repairs, so that none is paid for twice. No I/O."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from dispatch.landing.judge.inputs import names_with
from dispatch.landing.judge.verdicts import Repair
from dispatch.landing.model import Landing, RepairUnderWay, ShownFailure
from frontier.github.checks import Check, Result

FUTILE_AFTER = 3
Streaks = Mapping[str, list[int]]
"""By a check's name: the Project's latest pull requests on which its repair changed nothing."""


def begun(landing: Landing, repair: Repair) -> Landing:
    shown = tuple(ShownFailure(red.check.name, red.check.id, red.output.fingerprint) for red in repair.red)
    return replace(
        landing,
        under_way=RepairUnderWay(landing.head, repair.counted, shown, repair.only_for_checks),
        resolves_siblings=repair.of_siblings,
        repairs=landing.repairs + repair.counted,
        idle_repairs=landing.idle_repairs if repair.counted else 0,
    )


def delivered(landing: Landing, streaks: Streaks) -> tuple[Landing, Streaks]:
    """Account for a repair whose result is on the branch. One that changed nothing is given back."""
    if not (repair := landing.under_way):
        return landing, streaks
    landing, names = replace(landing, under_way=None), {failure.name for failure in repair.shown}
    if landing.delivered != repair.head:
        # With several failures, the change may have been for any of them.
        return landing, _without(streaks, names if len(names) == 1 else ())
    assert landing.pull
    longer = {name: [*{*streaks.get(name, ()), landing.pull}][:FUTILE_AFTER] for name in names}
    landing = replace(
        landing,
        repairs=landing.repairs - repair.counted,
        idle_repairs=landing.idle_repairs + repair.counted,
        unmended=(*landing.unmended, *repair.shown),
    )
    return landing, {**streaks, **longer}


def seen(landing: Landing, streaks: Streaks, checks: tuple[Check, ...]) -> tuple[Landing, Streaks]:
    """A check that has passed can be mended, so its next failure is a new one."""
    passed = names_with(checks, Result.PASSED) - names_with(checks, Result.RED, Result.PENDING)
    unmended = tuple(failure for failure in landing.unmended if failure.name not in passed)
    return replace(landing, unmended=unmended), _without(streaks, passed)


def futile(streaks: Streaks) -> frozenset[str]:
    return frozenset(name for name, pulls in streaks.items() if len(pulls) >= FUTILE_AFTER)


def _without(streaks: Streaks, names: Iterable[str]) -> Streaks:
    gone = set(names)
    return {name: pulls for name, pulls in streaks.items() if name not in gone}
