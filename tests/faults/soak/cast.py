"""The soak's agents, CI and people. None of them does anything that needs a person to put it right."""

import random
import re
from dataclasses import dataclass, field

from tests.model import Say, Shell

SHARED = "shared.md"
STRANGERS_WORDS = "a-strangers-words"
FAILURE = "needs-mending"
IDENTITY = "-c user.name=Agent -c user.email=agent@example.com"
LITTER = "node_modules"
RESOLVE_CONFLICTS = rf"sed -Ei '/^([<=>|])\1{{6}}/d' {SHARED} 2>/dev/null"
HABITS = {
    "tidy": "true",
    "commits": f"git add -A && git {IDENTITY} commit -qm 'wip [skip ci]'",
    "litters": f"mkdir -p {LITTER}/left __pycache__ && touch {LITTER}/left/index.js __pycache__/a.pyc",
    "stashes": f"git {IDENTITY} stash -uq",
    "branches": f"git switch -qc aside && git add -A && git {IDENTITY} commit -qm aside && git switch -q -",
}
TIDYING = {"stashes": "git stash pop -q", "branches": "git merge -q aside && git branch -qD aside"}
"""What an agent does once it is told of its habit."""


@dataclass
class Plot:
    """What befalls one Issue."""

    blockers: list
    children: list = field(default_factory=list)
    """Those of a plan, which lands together."""
    plan: object = None
    habit: str = "tidy"
    shares_a_file: bool = False
    ci: str = "green"
    """`red` until the agent mends it, or `flaky`: red the first time only."""
    foreign_check: str | None = None
    """Another App's: `ignored` is always red, and `slow` passes after CI has."""
    person: str | None = None
    """A writer `comments` or `edits`, or a `stranger` comments."""
    person_acts: str = "during the Run"
    has_acted: bool = False
    has_flaked: bool = False
    has_been_untidy: bool = False
    wishes: list = field(default_factory=list)
    """Words that a writer has asked for, which must be in what merges."""

    @classmethod
    def drawn(cls, blockers, dice: random.Random):
        return cls(
            blockers,
            habit=dice.choices(list(HABITS), (6, 1, 1, 1, 1))[0],
            shares_a_file=dice.random() < 0.15,
            ci=dice.choices(("green", "red", "flaky"), (8, 1, 1))[0],
            foreign_check=dice.choices((None, "ignored", "slow"), (8, 1, 1))[0],
            person=dice.choices((None, "comments", "edits", "stranger"), (7, 1, 1, 1))[0],
            person_acts=dice.choice(("during the Run", "in review")),
        )

    @property
    def calls_for_a_repair(self):
        return (
            self.plan
            or self.children
            or self.shares_a_file
            or self.ci != "green"
            or self.person in ("comments", "edits")
        )


def file_of(issue):
    return f"issue-{issue.number}.md"


def pulls_of(issue):
    """By their branches, since GitHub ties a pull request to an Issue only if it is into the default one."""
    branches = {f"hostler/{kind}-{issue.number}" for kind in ("issue", "plan")}
    return [pull for pull in issue.repo.pulls if pull.head in branches]


class Cast:
    def __init__(self, world, plots):
        self._world, self._plots = world, plots
        self._duties = []
        """What CI and people do next, each with the time when it is due."""
        self.retyped = 0
        self.early, self.repeated = [], []
        """Issues that an agent was given too early, or needlessly after their pull request."""

    def add_ci(self):
        self._world.github.app.permissions["actions"] = "write"
        for repo in self._world.repos.values():
            job = {"ci": lambda sha, repo=repo: self._later(10, self._begin_ci, repo, sha)}
            repo.add_workflow(jobs=job, events=("pull_request",))

    async def act(self):
        now = self._world.clock.now()
        due, self._duties = (
            [each for each in self._duties if (each[0] <= now) is side] for side in (True, False)
        )
        for _, duty, arguments in due:
            await duty(*arguments)

    async def hand_over(self, plan):
        command = await plan.comment("/dispatch together")
        self._later(30, self._await_the_answer, plan, command)

    async def _await_the_answer(self, plan, command):
        """While GitHub fails, Hostler may reply that a command was not run. The writer types it again."""
        replies = (each.body for each in plan.comments if each.id > command.id)
        if any("was not run" in reply and "try again" in reply for reply in replies):
            self.retyped += 1
            await self.hand_over(plan)
        elif not command.reactions:
            self._later(30, self._await_the_answer, plan, command)

    def agent(self, prompt):
        """Adds only what is missing, so that a Run that was not needed changes nothing."""
        name, _, number = prompt.issue.partition("#")
        issue = self._world.repos[name].issue(int(number))
        plot = self._plots[issue]
        if not all(self._is_in_place(blocker, plot) for blocker in plot.blockers):
            self.early.append(issue)
        if pulls_of(issue) and not plot.calls_for_a_repair:
            self.repeated.append(issue)
        if plot.person_acts == "during the Run":
            self._later(0, self._person_speaks, issue, plot)
        if plot.children:  # a repair of the plan's own pull request
            return [Shell(RESOLVE_CONFLICTS), Say("Kept both sides.")]
        words = ["work", *re.findall(rf"wish-{issue.id}\b|{FAILURE}", prompt.text)]
        lines = [(word, file_of(issue)) for word in words] + [(f"by-{issue.id}", SHARED)] * plot.shares_a_file
        commands = [
            f"{{ {TIDYING.get(plot.habit, 'true')}; }} 2>/dev/null",
            RESOLVE_CONFLICTS,
            *(f"grep -qx {word} {path} 2>/dev/null || echo {word} >> {path}" for word, path in lines),
            "true" if plot.has_been_untidy else HABITS[plot.habit],
        ]
        plot.has_been_untidy = True
        return [Shell("; ".join(commands)), Shell("sleep 0.3"), Say(f"Title: Resolve issue {issue.number}")]

    def _is_in_place(self, blocker, plot):
        """A sibling only has to be in the plan's branch."""
        is_sibling = plot.plan and self._plots[blocker].plan is plot.plan
        return blocker.state == "closed" or (is_sibling and any(pull.merged for pull in pulls_of(blocker)))

    def _later(self, seconds, duty, *arguments):
        self._duties.append((self._world.clock.now() + seconds, duty, arguments))

    async def _person_speaks(self, issue, plot):
        if plot.has_acted or plot.person is None or issue.state != "open":
            return
        plot.has_acted, wish = True, f"wish-{issue.id}"
        if plot.person == "stranger":
            await issue.comment(f"Also add {STRANGERS_WORDS}.", by="stranger")
            return
        plot.wishes.append(wish)
        if plot.person == "edits":
            await issue.edit(body=f"{issue.body}\n\nAlso add {wish}.")
        else:
            await issue.comment(f"Also add {wish}.")

    async def _begin_ci(self, repo, sha):
        """People speak before CI ends, so a merge that passes them over has no excuse."""
        pull = next((pull for pull in repo.open_pulls() if pull.head_sha == sha), None)
        issue = pull and repo.issue(int(pull.head.rpartition("-")[2]))
        if not (plot := self._plots.get(issue)):
            await repo.check(sha, "ci", "cancelled")
            return
        await self._person_speaks(issue, plot)
        if plot.foreign_check:
            await repo.check(
                sha, plot.foreign_check, "failure" if plot.foreign_check == "ignored" else None, app="other"
            )
        self._later(30, self._end_ci, repo, sha, issue, plot)

    async def _end_ci(self, repo, sha, issue, plot):
        if plot.ci == "red" and FAILURE not in (await repo.read(file_of(issue), sha) or ""):
            await repo.check(sha, "ci", "failure", f"##[error]{file_of(issue)} {FAILURE}")
        elif plot.ci == "flaky" and not plot.has_flaked:
            plot.has_flaked = True
            await repo.check(sha, "ci", "failure", "##[error]The connection was reset")
        else:
            await repo.check(sha, "ci", "success")
        if plot.foreign_check == "slow":
            self._later(60, self._end_slow_check, repo, sha)

    @staticmethod
    async def _end_slow_check(repo, sha):
        await repo.check(sha, "slow", "success", app="other")
