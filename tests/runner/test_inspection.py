"""What is left out of Hostler's commit, what goes back to the agent, and what `verify` sees."""

import os
from contextlib import asynccontextmanager

import pytest

from dispatch.runner.git import helper
from dispatch.runner.sandbox.running import Sandbox
from tests.runner.yard import BRANCH, commit

ONCE = "test ! -e ~/once || exit 0; touch ~/once"
"""An agent that does nothing about what it is told."""
EDIT = "echo edited >README.md"
SENT_BACK = "Before it is delivered"


def sent_back(yard):
    return [prompt.rpartition(SENT_BACK)[2] for prompt in yard.prompts if SENT_BACK in prompt]


async def kept_paths(yard, outcome, finding):
    return await yard.mirror.changed_paths(outcome.head, finding.kept)


@pytest.mark.parametrize(
    ("script", "kind", "path"),
    [
        (f"{EDIT}; git stash -q", "stash", "README.md"),
        ("touch new; git stash -qu", "stash", "new"),
        (f"git checkout -qb side; {EDIT}; git commit -qam Edit; git checkout -q -", "branch", "README.md"),
        (
            f"git checkout -q --detach; {EDIT}; git commit -qam Edit; git checkout -q -",
            "detached",
            "README.md",
        ),
        (f"{EDIT}; git commit -qam Edit; git tag try/1; git reset -q --hard HEAD~", "tag", "README.md"),
        (f"git worktree add -q ~/tree; (cd ~/tree; {EDIT})", "worktree", "README.md"),
        ("mkdir -p app/lib; echo x=1 >app/lib/new.py", "ignored", "app/lib/new.py"),
        ("echo edited >>made.py", "made_by_setup", "made.py"),
        ("git init -q inner; touch inner/file", "nested", "inner/file"),
        ("echo a,b >rates.csv", "lfs", "rates.csv"),
    ],
)
async def test_a_finding_goes_back_once_and_its_work_is_kept_apart(yard, script, kind, path):
    commit(yard.origin, {".gitignore": "lib/\n", ".gitattributes": "*.csv filter=lfs -text\n"})

    outcome = await yard.done(f"{ONCE}; {script}; touch work", setup="echo x=1 >made.py")

    [finding], [told] = outcome.findings, sent_back(yard)
    assert (finding.kind, await kept_paths(yard, outcome, finding)) == (kind, [path])
    assert path.partition("/")[0] in told
    assert await yard.changed(outcome) == {"work"}


@pytest.mark.parametrize("is_killed", [False, True])
async def test_the_helper_that_waits_beside_the_agent_saves_the_work_or_is_replaced(
    yard, monkeypatch, is_killed
):
    helpers, launch = [], Sandbox.launch

    @asynccontextmanager
    async def noting(sandbox, argv, *more, **options):
        async with launch(sandbox, argv, *more, **options) as child:
            if argv == helper.COMMAND and (homes := list(yard.data.glob("workspaces/*/home"))):
                helpers.append(child)
                if is_killed and len(helpers) == 1:
                    child.kill()
                (homes[0] / "go").touch()
            yield child

    monkeypatch.setattr(Sandbox, "launch", noting)

    outcome = await yard.done(f"until test -e ~/go; do sleep 0.01; done; {EDIT}")

    assert (await yard.changed(outcome), len(helpers)) == ({"README.md"}, 1 + is_killed)


async def test_a_file_past_githubs_limit_is_named_and_goes_nowhere(yard):
    outcome = await yard.done(f"{ONCE}; truncate -s 101M dump.bin; touch work")

    assert [(each.kind, each.paths, each.kept) for each in outcome.findings] == [
        ("too_large", ("dump.bin",), None)
    ]
    assert "dump.bin" in sent_back(yard)[0]
    assert await yard.changed(outcome) == {"work"}


async def test_a_finding_that_the_agent_mends_is_gone(yard):
    script = f"if git stash pop -q; then echo Mended; else {EDIT}; git stash -q; echo 'Title: Edit it'; fi"

    outcome = await yard.done(script)

    assert (outcome.findings, outcome.title, await yard.changed(outcome)) == ((), "Edit it", {"README.md"})


@pytest.mark.parametrize(
    "tidy",
    [
        f"{EDIT}; git stash -q; git stash apply -q",
        f"git checkout -qb side; {EDIT}; git commit -qam Edit; git checkout -q -; git merge -q --squash side",
        f"{EDIT}; mkdir dist; echo x >dist/bundle.js",
    ],
)
async def test_work_that_is_in_the_commit_and_build_output_are_no_findings(yard, tidy):
    commit(yard.origin, {".gitignore": "dist/\n"})

    outcome = await yard.done(tidy)

    assert (outcome.findings, len(yard.prompts), await yard.changed(outcome)) == ((), 1, {"README.md"})


@pytest.mark.parametrize(
    ("rules", "work", "noise"),
    [
        (
            ".*\n!.gitignore\n.idea/\n",
            ".editorconfig .github/dependabot.yml .devcontainer/devcontainer.json .env.example",
            ".env .coverage .ruff_cache/a .idea/misc.xml .server.pid",
        ),
        ("*.csv\n*.xml\ndata/*\ndist/\n", "tests/new.csv", "coverage.xml data/run.pid dist/new.json"),
        (
            "*.tsv\n*.json\n*.log\n*.png\ndata/\nlib/\ntmp/\nlocal.yml\n",
            "tests/cases.tsv tests/fixtures/a.log tests/data/raw data/towns.txt src/en.json docs/a/logo.png",
            (
                "app.log shot.png coverage/a.json coverage-final.json package-lock.json tests/tmp/a.json "
                "lib/a.d.ts lib/en.json local.yml secrets.json tests/fixtures/__pycache__/a.json"
            ),
        ),
    ],
)
async def test_text_that_too_wide_a_rule_ignores_goes_back_and_is_kept(yard, rules, work, noise):
    commit(yard.origin, dict.fromkeys([".github/CODEOWNERS", "tests/a.csv", "data/.keep", "dist/a.json"], ""))
    commit(yard.origin, {".gitignore": rules})
    write = f'for f in {work} {noise}; do mkdir -p "$(dirname $f)"; echo text >$f; done'

    outcome = await yard.done(f"{ONCE}; {write}; touch work")

    [finding], [told] = outcome.findings, sent_back(yard)
    assert set(await kept_paths(yard, outcome, finding)) == set(work.split())
    assert all(path in told for path in work.split())


async def test_what_setup_built_and_a_later_build_rewrote_is_no_finding(yard):
    commit(yard.origin, {"app.egg-info/tracked": "", "index.ts": ""})
    built = "tsconfig.build.tsbuildinfo .eslintcache app.egg-info/SOURCES.txt index.js api_pb2.py"
    build = f"echo {{0}} | tee {built}; echo '# Generated by a tool: {{0}}' >schema.py"

    outcome = await yard.done(f"{EDIT}; {build.format('new')}", setup=build.format("old"))

    assert (outcome.findings, len(yard.prompts), await yard.changed(outcome)) == ((), 1, {"README.md"})


@pytest.mark.parametrize(
    "git", ["true", "git add -A", "git add -f .", "rm -rf .git; git init -q; git add -A"]
)
async def test_dependency_folders_and_what_setup_made_stay_out_without_a_word(yard, git):
    commit(yard.origin, {"node_modules/vendored.js": "1\n"})
    junk = (
        "mkdir -p env web/node_modules/a __pycache__; touch env/pyvenv.cfg web/node_modules/a/b __pycache__/c"
    )

    outcome = await yard.done(f"{junk}; echo 2 >node_modules/vendored.js; {git}", setup="echo A=1 >.env")

    assert (await yard.changed(outcome), len(yard.prompts)) == ({"node_modules/vendored.js"}, 1)


async def test_a_file_that_the_agent_adds_by_name_is_committed_although_ignored(yard):
    commit(yard.origin, {".gitignore": "lib/\n"})
    files = "lib/new.py fixtures/node_modules/a.js"

    outcome = await yard.done(f"mkdir -p lib fixtures/node_modules; touch {files}; git add -f {files}")

    assert (await yard.changed(outcome), outcome.findings) == (set(files.split()), ())


async def test_a_repair_on_another_branch_does_not_lose_the_pull_requests_work_in_silence(yard):
    first = await yard.done("touch earlier")

    outcome = await yard.done(f"{ONCE}; git checkout -q trunk; touch later", pushed=first.head)

    assert [(each.kind, each.name, each.paths) for each in outcome.findings] == [
        ("branch", BRANCH, ("earlier",))
    ]


async def test_a_finding_outlasts_its_checkout_until_its_work_arrives(yard):
    first = await yard.done(f"{ONCE}; {EDIT}; git stash -q; touch work")
    again = {"pushed": first.head, "findings": first.findings}

    assert (await yard.done("touch more", workspace="two", **again)).findings == first.findings
    assert (await yard.done(EDIT, workspace="three", **again)).findings == ()
    assert len(sent_back(yard)) == 1


async def test_work_that_has_arrived_is_no_finding_after_its_file_changes_again(yard):
    await yard.done(f"{ONCE}; {EDIT}; git stash -q")
    commit(yard.origin, {"other": "The base moves, and the checkout with it."})
    second = await yard.done("git stash pop -q")
    third = await yard.done("echo more >>README.md", pushed=second.head, findings=second.findings)

    assert (second.findings, third.findings) == ((), ())


async def test_verify_sees_the_commit_and_the_environment_and_nothing_else(yard):
    commit(yard.origin, {".gitignore": "*.local\n"})
    verify = "test -f work; test -f installed; test ! -e mine.local; test ! -e ~/mine; test ! -e /tmp/mine"

    outcome = await yard.done(
        "touch work mine.local ~/mine /tmp/mine", setup="touch installed", verify=verify
    )

    assert (outcome.verified, len(yard.prompts)) == (True, 1)


async def test_a_failure_of_verify_on_the_same_files_is_not_sent_twice(yard):
    outcome = await yard.run("touch work", verify="false")

    assert (outcome.failure.code, len(yard.prompts)) == ("verify_failed", 2)


async def test_a_run_that_was_cut_off_in_verify_goes_on_without_its_agent(yard):
    script = "touch work; echo 'Title: Add it'; echo Why"
    run = await yard.busy(script, verify="$WAIT")
    yard.stop.set()
    cut = await run

    outcome = await yard.done(script, verify="true", start=cut.head, thread=cut.thread)

    assert (outcome.verified, outcome.title, outcome.text, len(yard.prompts)) == (True, "Add it", "Why", 1)


@pytest.mark.parametrize(
    ("verify", "passes", "on_target"),
    [("test -f work", True, False), ("test ! -f work", False, False), ("false", False, True)],
)
async def test_verify_runs_on_a_commit_with_no_agent_and_leaves_no_checkout(yard, verify, passes, on_target):
    base, head = yard.base, commit(yard.origin, {"work": ""})

    outcome = await yard.run("false", kind="verify", agent=None, base=base, start=head, verify=verify)

    assert (outcome.verified, outcome.fails_on_target, yard.prompts) == (passes, on_target, [])
    assert yard.runner.workspaces() == []


def hook(name, script):
    return f"printf '#!/bin/sh\\n%s\\n' '{script}' >.git/hooks/{name}; chmod +x .git/hooks/{name}"


async def test_a_hook_that_mends_the_files_costs_no_round(yard):
    formatter = (
        "git diff --cached --name-only | xargs grep -l messy | xargs sed -i s/messy/tidy/ && exit 1; true"
    )

    outcome = await yard.done("echo messy >new", setup=hook("pre-commit", formatter))

    assert (await yard.read(outcome, "new"), outcome.findings, len(yard.prompts)) == ("tidy\n", (), 1)


async def test_a_failing_hook_goes_back_even_if_the_agent_removes_it(yard):
    setup = hook("pre-commit", "git diff --cached --quiet || echo no tabs please; exit 1")

    outcome = await yard.done("touch work; rm -rf .git/hooks", setup=setup)

    assert ["no tabs please" in told for told in sent_back(yard)] == [True]
    assert [(each.kind, each.name) for each in outcome.findings] == [("hook", "pre-commit")]


@pytest.mark.parametrize(("on_base", "rounds"), [("bad", 0), ("good", 1)])
async def test_a_hook_that_fails_on_the_target_too_is_named_and_costs_no_round(yard, on_base, rounds):
    commit(yard.origin, {"old.txt": f"{on_base}\n"})

    outcome = await yard.done("echo bad >new.txt", setup=hook("pre-commit", "! grep -H bad *.txt"))

    [finding] = outcome.findings
    assert (len(sent_back(yard)), "on the target branch too" in finding.output) == (rounds, not rounds)


async def test_the_agent_can_rename_a_commit_that_a_hook_refuses(yard):
    script = (
        "touch work; if grep -q commit-msg; then echo 'Commit: feat: add it'; else echo 'Title: Add it'; fi"
    )

    outcome = await yard.done(script, setup=hook("commit-msg", 'grep -q ^feat: "$1"'))

    assert await yard.mirror.git("log", "--format=%s", f"{yard.base}..{outcome.head}") == "feat: add it"
    assert (outcome.title, outcome.findings) == ("Add it", ())


async def test_conflict_markers_that_a_file_had_already_are_no_finding(yard):
    commit(yard.origin, {"guide.md": "<<<<<<< ours\n=======\n>>>>>>> theirs\n"})

    assert await yard.changed(await yard.done("echo more >>guide.md")) == {"guide.md"}


@pytest.mark.parametrize(
    "path", [".github/PULL_REQUEST_TEMPLATE.md", "pull_request_template.txt", "docs/Pull_Request_Template.md"]
)
async def test_the_agent_is_given_the_pull_request_template(yard, path):
    commit(yard.origin, {path: "\ufeff## Risk\r\n<!-- Say what could break -->\r\n"})

    await yard.done("true")

    assert "```\n## Risk\n<!-- Say what could break -->\n```" in yard.prompts[0]


async def test_a_found_verify_that_fails_on_the_target_too_does_not_send_the_agent_back(yard):
    package = '{"name": "app", "scripts": {"test": "test ! -e broken"}}'
    commit(yard.origin, {"package.json": package})
    assert (await yard.done("touch work", setup="")).verified
    commit(yard.origin, {"broken": ""})

    outcome = await yard.done("touch work", setup="", workspace="two")

    assert (outcome.verified, outcome.fails_on_target, len(yard.prompts)) == (False, True, 2)


async def test_a_machine_whose_git_cannot_merge_without_a_checkout_takes_no_run(yard, monkeypatch):
    (old := yard.folder / "git").write_text("#!/bin/sh\necho git version 2.34.1\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{yard.folder}:{os.environ['PATH']}")

    await yard.runner.probe()

    assert "install git 2.38 or later" in yard.runner.unavailable_reason(sandboxed=False).text
