"""One Issue and its Runs: the transcript, the diff, the cost and the controls."""

from collections.abc import Awaitable, Callable, Hashable
from dataclasses import replace

from markupsafe import Markup

from bot.dashboard.formats import render
from bot.dashboard.pages.page import PageRequest, RenderedPage
from bot.dashboard.patches import files_of
from dispatch.refusal import Refusal
from dispatch.runner.git import GitError
from dispatch.store.queries import runs_of
from dispatch.store.records import Run
from dispatch.views.graph import state_of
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
    parts, asked = page_request.parts, page_request.asked
    ref = Ref(f"{asked['owner']}/{asked['repo']}".lower(), page_request.number("number") or 0)
    task, runs, title = (
        parts.tasks.latest(ref),
        runs_of(parts.core.db, ref),
        page_request.snapshot.title(str(ref)),
    )
    # Turns are kept as the Runs of number 0.
    if not (ref.number and page_request.visibility.sees(ref.project) and (title or runs)):
        raise Refusal("unknown_task", "Hostler knows no such Issue; find yours on its Project's page")
    state = state_of(parts, ref)
    view = page_request.snapshot.task(
        ref, task if state in ("stopped", "done", "open") else parts.tasks.get(ref)
    )
    state = view.state if state == "open" and task and task.concluded else state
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
        settings=parts.core.settings.project(ref.project),
        landing=parts.landings.view(ref),
        runs=runs,
        cost=sum(each.cost_usd for each in runs),
        chosen=chosen,
        tab=tab,
        body=await (_diff if tab == "diff" else _transcript)(page_request, chosen)
        if chosen and not chosen.deleted
        else "",
    )


async def _transcript(page_request: PageRequest, run: Run) -> Markup:
    transcripts, asked = page_request.parts.runs.transcripts, page_request.number("from")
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
            told=page_request.visibility.told,
        )

    return await _once((run.id, asked, size, page_request.visibility), make)


async def _diff(page_request: PageRequest, run: Run) -> Markup:
    core = page_request.parts.core
    project = core.frontier.projects().get(run.project)
    if not (project and (head := run.head)):
        return Markup()

    async def make() -> str:
        patch = await core.mirrors.of(project.id).diff(run.base, head, DIFF_BYTES)
        lines = core.secrets.scrub(patch).split("\n")
        cut = len(lines) > DIFF_LINES or len(patch.encode()) >= DIFF_BYTES
        return render("diff.html", files=files_of(lines[:DIFF_LINES]), cut=cut)

    try:
        return await _once((run.id, head), make)
    except GitError:
        return Markup(render("diff.html", files=[], cut=False))


async def _once(key: Hashable, make: Callable[[], Awaitable[str]]) -> Markup:
    """Any change renews every open page, and these parts of one seldom differ."""
    made = _made[key] = _made.pop(key) if key in _made else Markup(await make())
    if len(_made) > REMEMBERED:
        del _made[next(iter(_made))]
    return made
