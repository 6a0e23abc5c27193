"""The queue, a page at a time."""

from bot.dashboard.pages.page import Look, Shown
from dispatch.controls.names import named
from dispatch.views.queue import filter_names, row_view


async def queue(look: Look) -> Shown:
    scene = look.scene
    names = {**filter_names(look.parts), "project": look.projects}
    chosen = {kind: named(kind, look.asked[kind], names[kind]) for kind in names if kind in look.asked}
    rows = scene.queues.get(chosen["project"], []) if "project" in chosen else scene.queue
    if (own := look.sight.projects) is not None:
        rows = [row for row in rows if row.entry.project in own]
    if "flock" in chosen:
        rows = [row for row in rows if row.entry.flock == chosen["flock"]]
    if "machine" in chosen:
        rows = [row for row in rows if row.entry.pin == chosen["machine"]]
    paged = look.paged(rows, *names)
    return look.show(
        "Queue",
        "queue.html",
        paged=paged,
        rows=[row_view(row, scene.now) for row in paged.items],
        names=names,
        chosen=chosen,
        ready_label=look.parts.core.settings.labels.ready,
    )
