"""What went wrong in a soak, and what its Runs were good for."""

import sqlite3
from collections import Counter
from contextlib import closing

from bot.data_folder import STORE
from tests.faults.soak.cast import LITTER, SHARED, STRANGERS_WORDS, file_of, pulls_of
from tests.faults.stories import shows
from tests.world import MODEL_KEY


def is_done(issue):
    return issue.state == "closed" and not issue.labels and _shows_done(issue)


def _shows_done(issue):
    return shows(issue, None, "**Done**") or _has_a_repeated_comment(issue)


async def faults_of(soak):
    """Each kind of fault, with the Issues or other things that show it."""
    world, issues = soak.world, [issue for issue in soak.plots if issue not in soak.left_to_a_person]
    merged = [issue for issue in issues if any(pull.merged for pull in pulls_of(issue))]
    events = (event for server in world.servers for event in server.events)
    return {
        "lost": [issue for issue in issues if not is_done(issue)],
        "started before a blocker had merged": soak.cast.early,
        "closed before its work was on the base": soak.closed_early,
        "started twice at once": _overlapped(soak),
        "started again after its pull request": soak.cast.repeated,
        "with a second pull request": [issue for issue in issues if len(pulls_of(issue)) > 1],
        "with a comment made twice": [
            issue for issue in soak.plots if any(map(_has_a_repeated_comment, (issue, *pulls_of(issue))))
        ],
        "with a comment that nothing called for": [
            issue
            for issue in issues
            if not soak.plots[issue].calls_for_a_repair and len(set(_markers(issue))) > 1
        ],
        "merged past a check": [issue for issue in merged if _merged_past_a_check(pulls_of(issue)[-1])],
        "merged without all that was asked": [
            issue for issue in merged if await _lacks(issue, soak.plots[issue])
        ],
        "with litter or conflict markers on the base": [
            repo for repo in world.repos.values() if await _is_soiled(repo)
        ],
        "a stranger's words or the key leaked": _leaks(soak),
        "errors in the log": [event for event in events if event["level"] == "error"]
        + world.github.violations,
        "checkouts left": [] if soak.left_to_a_person else list(world.data_dir.glob("workspaces/*")),
    }


def runs_of(soak):
    """How many Runs there were, how many a fault cut short, and how many of the rest changed nothing."""
    with closing(sqlite3.connect(soak.world.data_dir / STORE)) as store:
        rows = store.execute("SELECT project, number, outcome, head FROM run ORDER BY started").fetchall()
    tally, heads = Counter(all=len(rows)), {}
    for project, number, outcome, head in rows:
        if outcome not in ("done", "question"):
            tally["cut short"] += 1
            continue
        tally["changed nothing"] += head in (None, heads.get((project, number)))
        heads[project, number] = head or heads.get((project, number))
    return tally


def _markers(issue):
    """What tells each of Hostler's comments from its others: its key, or that it is the status."""
    own = (each.body for each in issue.comments if each.author == issue.repo.github.app.login)
    return ["status" if body.startswith("<!-- hostler:status") else body.partition("\n")[0] for body in own]


def _has_a_repeated_comment(issue):
    return len(markers := _markers(issue)) > len(set(markers))


def _merged_past_a_check(pull):
    reports = pull.repo.reports(pull.head_sha)
    return any(each.verdict != "success" for each in reports if each.name in ("ci", "slow"))


async def _lacks(issue, plot):
    lines = (await issue.repo.read(file_of(issue)) or "").split() + (
        await issue.repo.read(SHARED) or ""
    ).split()
    return not plot.children and not {"work", *plot.wishes, *[f"by-{issue.id}"] * plot.shares_a_file} <= set(
        lines
    )


async def _is_soiled(repo):
    paths = await repo.git("ls-tree", "-r", "--name-only", repo.tip())
    return LITTER in paths or "__pycache__" in paths or "<<<<" in (await repo.read(SHARED) or "")


def _leaks(soak):
    told = {prompt.issue for prompt in soak.world.model.prompts if STRANGERS_WORDS in prompt.history}

    def texts(issue):
        return [text.body for each in (issue, *pulls_of(issue)) for text in (each, *each.comments)]

    return [issue for issue in soak.plots if issue.ref in told or MODEL_KEY in "".join(texts(issue))]


def _overlapped(soak):
    """Issues whose earlier agent spoke again after a later one had begun."""
    model, latest, found = soak.world.model, {}, set()
    prompts = {id(request): prompt for prompt in model.prompts for request in prompt.requests}
    for request in model.requests:
        prompt = prompts[id(request)]
        if request is prompt.requests[0]:
            latest[prompt.issue] = prompt
        elif latest[prompt.issue] is not prompt:
            found.add(prompt.issue)
    return [issue for issue in soak.plots if issue.ref in found]
