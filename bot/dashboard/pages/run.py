"""One Issue and its Runs: the transcript, the diff, the cost and the controls. For a plan, its progress."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace
from itertools import zip_longest
from math import inf

from markupsafe import Markup

from bot.dashboard.formats import render
from bot.dashboard.pages.drawing import draw
from bot.dashboard.pages.page import PageRequest, RenderedPage
from bot.dashboard.patches import lines_by_file
from dispatch.refusal import Refusal
from dispatch.views.history import WorkResult
from dispatch.views.runs import RunView
from frontier.rules.refs import Ref

STRIDE = 2**16
"""The live view is the last one or two strides of the file, so its start seldom moves."""
DIFF_BYTES = 2**19
DIFF_LINES = 4000
DIFF_FILES = 500
REMEMBERED = 32
CONTROLS = {
    "running": ("pause", "abort"),
    "paused": ("resume", "abort"),
    "needs_info": ("abort",),
    "in_review": ("abort",),
    "queued": ("dispatch", "anyway", "abort"),
    "blocked": ("abort",),
    "plan": ("abort",),
    "stopped": ("retry", "delete"),
    "open": ("dispatch", "delete"),
}
"""What is worth offering in each state, if the Task would accept it. In any other, only Delete is."""

LISTENING = ("running", "paused", "needs_info", "in_review", "in_plan", "queued", "blocked")
"""The states in which there is, or will be, an agent to speak to."""

_made: dict[Hashable, Markup] = {}


async def run(page_request: PageRequest) -> RenderedPage:
    views, asked = page_request.views, page_request.asked
    ref = Ref(f"{asked['owner']}/{asked['repo']}".lower(), page_request.number("number") or 0)
    runs, title = views.runs.of(ref), views.tasks.title(ref)
    # Turns are kept as the Runs of number 0.
    if not (ref.number and page_request.visibility.sees(ref.project) and (title or runs)):
        raise Refusal("unknown_task", "Hostler follows no such Issue; hand yours over on its Project's page")
    view, landing = page_request.snapshot.task(ref, page_request.visibility), views.tasks.landing(ref)
    state, shown = _states(page_request, ref, view.state)
    chosen = next((each for each in runs if each.id == asked.get("run")), runs[-1] if runs else None)
    tab = "diff" if asked.get("tab") == "diff" else "transcript"
    kept = any(not each.deleted for each in runs)
    verbs = [verb for verb in CONTROLS.get(state, ("delete",)) if verb != "delete" or kept]
    if plan := views.plans.of(ref, page_request.visibility):  # Dispatch would approve the plan alone
        verbs = plan.verbs + [verb for verb in verbs if verb not in ("dispatch", "anyway")]
    verbs = ["release"] * views.tasks.is_on_hold(ref) + verbs
    body = Markup()
    if chosen and not chosen.deleted:
        pull_url = landing.url if landing and landing.head == chosen.head else None
        body = await (
            _diff(page_request, chosen, pull_url) if tab == "diff" else _transcript(page_request, chosen)
        )
    return page_request.show(
        f"{ref} {title}",
        "run.html",
        ref=ref,
        task=replace(view, title=title),
        state=shown,
        controls=views.tasks.accepted(ref, verbs),
        settings=page_request.settings.project(ref.project),
        landing=landing,
        listens=state in LISTENING or bool(state == "stopped" and landing and landing.state == "blocked"),
        question=views.tasks.question(ref),
        runs=runs,
        cost=sum(each.cost_usd for each in runs),
        chosen=chosen,
        tab=tab,
        body=body,
        plan=plan,
        children=plan and page_request.paged(plan.progress.children),
        drawing=plan and draw(page_request, views.graphs.of_plan(ref, page_request.visibility), ref),
    )


def _states(page_request: PageRequest, ref: Ref, task_state: str) -> tuple[str, str]:
    """The Issue's state, and the word to show for it: History's, once its work has ended."""
    state = page_request.views.tasks.state(ref)
    # Hostler forgets an Issue soon after it is closed, so one that it knows nothing of is not open.
    if state == "open" and not page_request.views.tasks.is_known(ref) and task_state in ("stopped", "done"):
        state = "done"
    result = page_request.views.history.last_result(ref) if state == "done" else None
    return state, "closed" if result is WorkResult.STOPPED else result or state


async def _transcript(page_request: PageRequest, run: RunView) -> Markup:
    transcripts, asked = page_request.views.runs.transcripts, page_request.number("from")
    size = transcripts.size(run.id)
    start = max(size // STRIDE - 1, 0) * STRIDE if asked is None else asked

    async def make() -> str:
        events, end = await transcripts.read(run.id, start)
        more = end if end < size and events else None
        return render(
            "transcript.html",
            run=run,
            events=events,
            start=start,
            more=more,
            pinned=asked is not None,
        )

    return await _once((run.id, asked, size), make)


async def _diff(page_request: PageRequest, run: RunView, pull_url: str | None) -> Markup:
    async def make() -> str:
        changed, patch = await page_request.views.runs.diff(run.id, DIFF_BYTES)
        text = patch.split("\n")
        lines = lines_by_file(text[:DIFF_LINES])[:DIFF_FILES]
        is_cut = len(text) > DIFF_LINES or len(patch.encode()) >= DIFF_BYTES
        return render(
            "diff.html",
            files=list(zip_longest(changed[:DIFF_FILES], lines)),
            cut_at=len(lines) if is_cut else inf,
            more=len(changed[DIFF_FILES:]),
            pull_url=pull_url,
        )

    return await _once((run.id, run.head, pull_url), make) if run.head else Markup()


async def _once(key: Hashable, make: Callable[[], Awaitable[str]]) -> Markup:
    """Any change renews every open page, and these parts of one seldom differ."""
    made = _made[key] = _made.pop(key) if key in _made else Markup(await make())
    if len(_made) > REMEMBERED:
        del _made[next(iter(_made))]
    return made
