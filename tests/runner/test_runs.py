import asyncio
import shutil
import tracemalloc

import pytest

from dispatch.runner.git import run as run_git
from dispatch.runner.secrets import Secrets
from dispatch.runner.transcript import Transcript
from tests.runner.yard import KEY, commit, git, marked_processes


async def test_what_the_agent_leaves_is_committed_and_kept_in_the_mirror(yard):
    outcome = await yard.done('cat >task; echo $HOSTLER_ISSUE >issue; printf "Title: Add it\\nAdded."')

    assert (outcome.title, outcome.text, outcome.verified) == ("Add it", "Added.", None)
    assert await yard.read(outcome, "task") == "Do the work.\n"
    assert await yard.read(outcome, "issue") == "acme/app#1\n"
    assert await yard.mirror.resolve("refs/hostler/runs/run-1") == outcome.head
    assert await yard.mirror.git("log", "-1", "--format=%an %s %P", outcome.head) == (
        f"Hostler Add it {yard.base}"
    )


@pytest.mark.parametrize("script", ["true", "touch a; git add a; git commit -qm a; git rm -q a"])
async def test_no_change_is_a_report_and_is_not_verified(yard, script):
    outcome = await yard.done(f"{script}; echo All is well", verify="false")

    assert (outcome.head, outcome.text, outcome.verified) == (None, "All is well", None)


async def test_a_question_keeps_the_work_and_is_not_verified(yard):
    outcome = await yard.run("touch draft; echo 'Question: Which colour?'", verify="false")

    assert (outcome.kind, outcome.text, outcome.verified) == ("question", "Which colour?", None)
    assert await yard.changed(outcome) == {"draft"}


@pytest.mark.parametrize(("ending", "code"), [("exit 3", "agent_failed"), ("kill -9 $$", "agent_killed")])
async def test_a_failed_agent_loses_no_work(yard, ending, code):
    outcome = await yard.run(f"touch half; {ending}")

    assert outcome.failure.code == code
    assert await yard.changed(outcome) == {"half"}


async def test_a_failed_verify_goes_back_to_the_same_thread(yard):
    script = """echo $HOSTLER_THREAD >>threads; echo 'hostler-report: {"cost_usd": 1}' >&2
        if grep -q 'no file called mended'; then touch mended; echo Mended
        else echo 'Title: Add it'; echo Why; fi"""

    outcome = await yard.done(script, verify="test -f mended || { echo no file called mend''ed; exit 1; }")

    assert (outcome.verified, outcome.title, outcome.text, outcome.cost_usd) == (True, "Add it", "Why", 2)
    assert (await yard.read(outcome, "threads")).split() == [outcome.thread] * 2
    assert [event.cost_usd for event in yard.events if event.kind == "cost"] == [1, 2]


@pytest.mark.parametrize(("budget", "rounds"), [(5, 3), (1, 1)])
async def test_verify_rounds_end_at_their_cap_or_the_budget(yard, budget, rounds):
    script = """date +%N >>tries; echo 'hostler-report: {"cost_usd": 1}' >&2"""

    outcome = await yard.run(script, verify="echo 2 tests failed\r\nfalse\r\ntrue", budget_usd=budget)

    assert (outcome.failure.code, outcome.verified) == ("verify_failed", False)
    assert outcome.failure.message == "`verify` exited with 1:\n\n2 tests failed"
    assert len((await yard.read(outcome, "tries")).split()) == rounds


async def test_a_failure_is_quoted_without_colours_or_a_secret_that_they_split(yard):
    split_key = f"{KEY[:4]}\\033[0m{KEY[4:]}"
    verify = f"printf '\\033[31mFAIL\\033[39m a.test.ts\\n{split_key}'; false"

    outcome = await yard.run("touch work", verify=verify)

    assert outcome.failure.message.startswith("`verify` exited with 1:\n\nFAIL a.test.ts\n")
    assert KEY[4:] not in outcome.failure.message


@pytest.mark.parametrize("size", [1, 2, 3, 7, 1000])
def test_output_loses_its_colours_and_secrets_however_it_is_cut(size):
    events, secrets = [], Secrets()
    secrets.learn(KEY)
    write = Transcript(events.append, secrets).output()
    output = f"\x1b[1;31mFAIL\x1b[39m \x1b]0;title\x07\x1b(Bnow {KEY[:4]}\x1b[0m{KEY[4:]} end\n".encode()

    for start in range(0, len(output), size):
        write(output[start : start + size])
    write(b"")

    assert "".join(event.text for event in events) == secrets.scrub(f"FAIL now {KEY} end\n")


async def test_files_that_setup_and_verify_made_stay_out_of_the_commit(yard):
    commit(yard.origin, {"lock": "1\n"})
    setup = "mkdir -p node_modules/a docs; touch node_modules/a/x docs/made 'odd [*] name'; echo 2 >lock"
    verify = "grep 2 lock; touch coverage; echo formatted >README.md; test -f second"
    script = "touch node_modules/b docs/mine; test ! -f first || touch second; touch first; git add -A"

    outcome = await yard.done(f"{script}; git commit -qm Work", setup=setup, verify=verify)

    assert await yard.changed(outcome) == {"docs/mine", "first", "second"}


async def test_a_file_that_setup_changed_is_committed_once_the_agent_changes_it_too(yard):
    outcome = await yard.done("echo agent >>README.md", setup="echo setup >README.md")

    assert await yard.read(outcome, "README.md") == "setup\nagent\n"


async def test_setup_runs_once_for_a_checkout_and_on_the_bases_code(yard):
    commit(yard.origin, {"install": "echo base >>$HOME/ran"})
    first = await yard.done("echo 'echo agent >>$HOME/ran' >install", setup="sh install")

    here = await yard.done("cat $HOME/ran", setup="sh install", start=first.head)
    elsewhere = await yard.done("cat $HOME/ran", setup="sh install", start=first.head, workspace="two")

    assert (here.text, elsewhere.text, elsewhere.head) == ("base", "base", first.head)


async def test_a_corrected_setup_is_run_on_a_new_checkout_that_has_the_work(yard):
    first = await yard.done("touch work ~/thread", setup="touch old")

    outcome = await yard.done("ls; ls ~", setup="touch ~/installed", start=first.head)

    assert (outcome.text.split(), outcome.head) == (["README.md", "work", "installed", "thread"], first.head)


async def test_a_verify_that_wrecks_the_checkout_loses_no_work(yard):
    first = await yard.done("touch work", verify="rm -rf .git work")

    assert (await yard.done("test -f work", start=first.head)).head == first.head


async def test_a_failed_setup_starts_no_agent_and_is_tried_afresh(yard):
    outcome = await yard.run("true", setup="touch left; echo no such package; exit 2")

    assert (outcome.failure.code, yard.prompts) == ("setup_failed", [])
    assert "no such package" in outcome.failure.message
    await yard.done("test ! -e left", setup="true")


async def test_a_missing_key_is_refused_before_setup(yard, monkeypatch):
    monkeypatch.delenv("KEY")

    outcome = await yard.run("true", setup="false")

    assert outcome.failure.code == "key_refused"
    assert "KEY" in outcome.failure.message


async def test_a_paused_run_resumes_with_its_uncommitted_and_ignored_files(yard):
    run = await yard.busy("echo cache >.gitignore; touch half cache; $WAIT")
    yard.stop.set()
    paused = await run
    assert paused.kind == "interrupted"
    assert await yard.changed(paused) == {".gitignore", "half"}

    resumed = await yard.done("test -f cache; touch whole", start=paused.head, thread=paused.thread)

    assert await yard.changed(resumed) == {".gitignore", "half", "whole"}
    assert await yard.mirror.git("rev-parse", f"{resumed.head}^") == yard.base


@pytest.mark.parametrize("slow", ["setup", "script", "verify"])
async def test_the_timeout_ends_whichever_step_is_running(yard, slow):
    steps = {"setup": "true", "script": "touch work", "verify": "touch litter"}
    steps[slow] += "; $WAIT"
    run = await yard.busy(**steps)

    yard.clock.move_to(yard.clock.now() + 3600)
    yard.clock.fire_due()
    outcome = await run

    assert outcome.failure.code == "timeout"
    assert (outcome.head and await yard.changed(outcome)) == (None if slow == "setup" else {"work"})
    assert not marked_processes(yard.mark)


async def test_a_turn_reads_the_present_base_and_changes_nothing(yard):
    script = "touch new 2>/dev/null || echo read-only >>$HOME/turns; cat README.md $HOME/turns"
    await yard.done(script, kind="turn", setup="false")
    commit(yard.origin, {"README.md": "Question: newer\n"})

    outcome = await yard.done(script, kind="turn", verify="false")

    assert (outcome.text, outcome.head) == ("Question: newer\nread-only\nread-only", None)


async def test_a_trial_runs_setup_and_verify_with_no_agent(yard):
    passed = await yard.run("false", kind="trial", setup="touch ready", verify="test -f ready")
    failed = await yard.run("false", kind="trial", verify="test -f ready")

    assert (passed.kind, passed.verified, passed.head) == ("done", True, None)
    assert (failed.failure.code, yard.prompts) == ("verify_failed", [])


async def test_a_gigabyte_of_output_does_not_grow_memory(yard):
    await yard.done("true")
    flood = "yes 'a line of output' | head -c 500000000"
    tracemalloc.start()
    try:
        outcome = await yard.done(f"touch work; {flood}", verify=flood)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert outcome.verified
    assert peak < 30_000_000


async def test_runs_side_by_side_each_keep_their_own_work(yard):
    outcomes = await asyncio.gather(*(yard.done(f"touch {n}", workspace=f"w{n}") for n in range(6)))

    assert [await yard.changed(outcome) for outcome in outcomes] == [{str(n)} for n in range(6)]


async def test_a_nearly_full_disk_holds_new_runs(yard):
    assert yard.runner.unavailable_reason(sandboxed=True) is None

    yard.min_free_mb = (shutil.disk_usage(yard.data).free >> 20) * 2

    assert yard.runner.unavailable_reason(sandboxed=False).code == "disk_full"


async def test_discard_deletes_the_checkout_and_follows_no_link(yard):
    script = f"ln -s {yard.origin} link; mkdir -p $HOME/shut/in; chmod 0 $HOME/shut"
    outcome = await yard.done(script)

    await yard.runner.discard("one")

    assert not yard.checkout.parent.exists()
    assert (yard.origin / "README.md").exists()
    assert await yard.changed(outcome) == {"link"}


@pytest.mark.parametrize(
    "script",
    [
        "echo $KEY >notes",
        "printf 'user:%s' $KEY | base64 >notes",
        "touch $KEY",
        "echo $KEY >notes; exit 1",
    ],
)
async def test_work_that_holds_a_secret_never_enters_the_mirror(yard, script):
    outcome = await yard.run(f"touch work; {script}")

    assert (outcome.failure.code, outcome.head) == ("secret_in_diff", None)
    assert git(yard.mirror.path, "cat-file", "--batch-all-objects", "--batch-check").count("\n") == 2


@pytest.mark.parametrize(
    "script",
    [
        "git commit -q --allow-empty -m $KEY",
        "echo $KEY >notes; git add notes; git commit -qm Add; git rm -q notes; git commit -qm Remove",
        "echo $KEY >>README.md; git stash -q",
    ],
)
async def test_a_secret_in_the_agents_own_history_stays_there(yard, script):
    outcome = await yard.done(f"touch work; {script}")

    assert await yard.changed(outcome) == {"work"}
    assert KEY.encode() not in await run_git(yard.mirror.path, "cat-file", "--batch-all-objects", "--batch")


async def test_the_run_after_a_leak_has_the_work_without_the_secret(yard):
    await yard.run("touch work; echo key=$KEY >notes; git add -A; git commit -qm Leak")

    outcome = await yard.done("true")

    assert await yard.changed(outcome) == {"work", "notes"}
    assert await yard.read(outcome, "notes") == f"key={'x' * len(KEY)}\n"


async def test_a_secret_that_the_base_already_holds_does_not_stop_work(yard):
    commit(yard.origin, {"fixture": KEY})

    assert await yard.changed(await yard.done("echo more >>fixture")) == {"fixture"}


async def test_secrets_are_removed_from_events_and_outcomes(yard):
    outcome = await yard.run(
        "echo Title: $KEY; echo $KEY; touch a", verify=f"echo {KEY[:9]}''{KEY[9:]}; false"
    )

    assert (outcome.title, outcome.text) == ("[secret]", "[secret]")
    assert outcome.failure.message.endswith("[secret]")
    assert KEY not in yard.transcript


async def test_setup_secrets_are_not_left_to_the_agent(yard, monkeypatch):
    monkeypatch.setenv("REGISTRY_TOKEN", "registry-token-123")
    setup = "echo token=$REGISTRY_TOKEN | tee ~/.npmrc .npmrc /tmp/token; git config a.b $REGISTRY_TOKEN"
    script = "echo ${REGISTRY_TOKEN:-unset}; cat ~/.npmrc .npmrc; git config a.b; test ! -e /tmp/token"

    outcome = await yard.done(script, setup=setup, setup_secrets=["REGISTRY_TOKEN"])

    wiped = "x" * 18
    assert outcome.text.split() == ["unset", f"token={wiped}", f"token={wiped}", wiped]
    assert "token=[secret]" in yard.transcript


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"setup": "true", "setup_secrets": ["NO_SUCH_TOKEN"]}, "NO_SUCH_TOKEN"),
        ({"mounts": ["/no/such/folder"]}, "/no/such/folder"),
        ({"services": ["echo port in use; exit 1"]}, "port in use"),
    ],
)
async def test_a_fault_in_the_projects_settings_is_named(yard, fields, named):
    outcome = await yard.run("true", **fields)

    assert (outcome.failure.code, yard.prompts) == ("setup_failed", [])
    assert named in outcome.failure.message
