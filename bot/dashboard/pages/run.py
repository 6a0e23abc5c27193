"""One Issue and its Runs: the transcript, the diff, the cost and the controls."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from markupsafe import Markup

from bot.dashboard.formats import render
from bot.dashboard.pages.page import PageRequest, RenderedPage
from bot.dashboard.patches import files_of
from dispatch.refusal import Refusal
from dispatch.views.runs import RunView
from frontier.rules.refs import Ref

STRIDE = 2**16
"""The live view is the last one or two strides of the file, so its start seldom moves."""
DIFF_BYTES = 2**19
DIFF_LINES = 4000
REMEMBERED = 32
CONTROLS = {
    "running": ("pause", "abort"),
    "paused": ("resume", "abort"),
    "needs_info": ("resume", "abort"),
    "in_review": ("abort",),
    "queued": ("dispatch", "anyway", "abort"),
    "blocked": ("abort",),
    "stopped": ("retry", "delete"),
    "done": ("delete",),
    "open": ("dispatch",),
}

_made: dict[Hashable, Markup] = {}


async def run(page_request: PageRequest) -> RenderedPage:
    views, asked = page_request.views, page_request.asked
    ref = Ref(f"{asked['owner']}/{asked['repo']}".lower(), page_request.number("number") or 0)
    runs, title = views.runs.of(ref), views.tasks.title(ref)
    # Turns are kept as the Runs of number 0.
    if not (ref.number and page_request.visibility.sees(ref.project) and (title or runs)):
        raise Refusal("unknown_task", "Hostler knows no such Issue; find yours on its Project's page")
    state, view = views.tasks.state(ref), page_request.snapshot.task(ref, page_request.visibility)
    state = view.state if state == "open" and view.state in ("stopped", "done") else state
    chosen = next((each for each in runs if each.id == asked.get("run")), runs[-1] if runs else None)
    tab = "diff" if asked.get("tab") == "diff" else "transcript"
    kept = any(not each.deleted for each in runs)
    return page_request.show(
        f"{ref} {title}",
        "run.html",
        ref=ref,
        task=replace(view, title=title),
        state=state,
        controls=[verb for verb in CONTROLS[state] if verb != "delete" or kept],
        settings=page_request.settings.project(ref.project),
        landing=views.tasks.landing(ref),
        runs=runs,
        cost=sum(each.cost_usd for each in runs),
        chosen=chosen,
        tab=tab,
        body=await (_diff if tab == "diff" else _transcript)(page_request, chosen)
        if chosen and not chosen.deleted
        else "",
    )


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


async def _diff(page_request: PageRequest, run: RunView) -> Markup:
    async def make() -> str:
        patch = await page_request.views.runs.diff(run.id, DIFF_BYTES) or ""
        lines = patch.split("\n")
        cut = len(lines) > DIFF_LINES or len(patch.encode()) >= DIFF_BYTES
        return render("diff.html", files=files_of(lines[:DIFF_LINES]), cut=cut)

    return await _once((run.id, run.head), make) if run.head else Markup()


async def _once(key: Hashable, make: Callable[[], Awaitable[str]]) -> Markup:
    """Any change renews every open page, and these parts of one seldom differ."""
    made = _made[key] = _made.pop(key) if key in _made else Markup(await make())
    if len(_made) > REMEMBERED:
        del _made[next(iter(_made))]
    return made
