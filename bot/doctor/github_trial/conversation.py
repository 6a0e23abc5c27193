"""The trial's probes of what is written on an Issue and its pull request, read as for an agent's prompt."""

from bot.doctor.github_trial.probe import Probe
from bot.doctor.github_trial.scratch import ScratchRepository, Unmet
from frontier.github import discussion, pulls

REMARK, REPLY = "A remark on this line.", "The answer to that remark."


async def conversation(scratch: ScratchRepository) -> str:
    repo, numbers = scratch.repo, scratch.numbers
    await scratch.endpoints.comment(numbers["pull"], REMARK)

    async def has_comment() -> bool:
        _, pull = await discussion.read(repo, numbers["work"], numbers["pull"])
        return pull is not None and REMARK in [each.body for each in pull.comments]

    await scratch.shown("the comment on the pull request", has_comment)
    if not (plan := await discussion.plan(repo, numbers["plan"])):
        raise Unmet("GitHub does not show the plan")
    if not all(await discussion.rendered(repo, [plan[0].node_id])):
        raise Unmet("GitHub does not give an Issue as HTML, which has the links to its images")
    return "read an Issue with its pull request and its plan, as for a prompt"


async def review_thread(scratch: ScratchRepository) -> str:
    repo, numbers = scratch.repo, scratch.numbers
    pull = await pulls.read(repo, numbers["pull"])
    await repo.api.rest.pulls.async_create_review_comment(
        repo.owner, repo.name, pull.number, body=REMARK, commit_id=pull.head, path="work.md", line=1
    )

    async def thread_with(*texts: str) -> discussion.PostedThread | None:
        _, found = await discussion.read(repo, numbers["work"], pull.number)
        threads = found.threads if found else ()
        return next((each for each in threads if tuple(post.body for post in each.posts) == texts), None)

    thread = await scratch.shown("the line comment", lambda: thread_with(REMARK))
    await discussion.reply(repo, pull.number, thread.root, REPLY)
    await scratch.shown("the reply in its thread", lambda: thread_with(REMARK, REPLY))
    return "commented on a line, and replied in that thread"


CONVERSATION_PROBES = (
    Probe(
        "conversation",
        conversation,
        "Agents cannot be told what people wrote, so work waits",
        ("issues", "pull request"),
    ),
    Probe(
        "review thread",
        review_thread,
        "An agent's answers to line comments do not reach their threads",
        ("conversation",),
        is_vital=False,
    ),
)
