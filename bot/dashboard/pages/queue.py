"""The queue, a page at a time."""

from bot.dashboard.pages.page import PageRequest, RenderedPage
from dispatch.views.names import named
from dispatch.views.queue import row_view


async def queue(page_request: PageRequest) -> RenderedPage:
    snapshot = page_request.snapshot
    names = {**page_request.views.queue.filter_names(), "project": page_request.projects}
    chosen = {
        kind: named(kind, page_request.asked[kind], names[kind])
        for kind in names
        if kind in page_request.asked
    }
    rows = snapshot.queues.get(chosen["project"], []) if "project" in chosen else snapshot.queue
    if (own := page_request.visibility.projects) is not None:
        rows = [row for row in rows if row.entry.project in own]
    if "flock" in chosen:
        rows = [row for row in rows if row.entry.flock == chosen["flock"]]
    if "machine" in chosen:
        rows = page_request.views.queue.open_to(chosen["machine"], rows)
    paged = page_request.paged(rows, *names)
    return page_request.show(
        "Queue",
        "queue.html",
        paged=paged,
        rows=[row_view(row, snapshot.now, page_request.visibility) for row in paged.items],
        names=names,
        chosen=chosen,
        held=page_request.views.fleet.switched_off(),
        ready_label=page_request.settings.labels.ready,
    )
