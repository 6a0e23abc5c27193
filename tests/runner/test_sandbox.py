import asyncio
import os
import re
import shutil
import socket
import sys

import psutil
import pytest

from dispatch.runner.gateway.authority import NODE_VARIABLE, TRUST_VARIABLES
from dispatch.runner.sandbox import confine, view
from tests.folders import contents_under
from tests.runner.yard import KEY, marked_processes
from tests.world.waiting import until

MODES = ["auto", "none"]
DETACH = "(trap '' TERM HUP; setsid $WAIT >/dev/null 2>&1 &)"


@pytest.fixture
def decoys(yard, monkeypatch):
    """Files that stand for what an agent must not read."""
    monkeypatch.setenv("SERVER_SECRET", "decoy")
    files = ["data/app.pem", "data/operator-token", "etc/hostler.toml", "operator/.ssh/key"]
    files += ["data/workspaces/other/checkout/file", "data/mirrors/2.git/file"]
    paths = [yard.folder / name for name in files]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("decoy\n")
    yard.hidden = [yard.folder / "etc/hostler.toml"]
    return paths


@pytest.mark.parametrize("mounted", [False, True])
@pytest.mark.parametrize(("sandbox", "found"), [("auto", 0), ("none", 8)])
async def test_a_snooping_agent_finds_nothing(yard, decoys, mounted, sandbox, found, monkeypatch):
    """With no sandbox the same search finds it all, but for the server's variables."""
    monkeypatch.chdir(yard.folder)
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind("host.sock")
        script = f"""cat {" ".join(map(str, decoys))} 2>/dev/null || true
            test ! -e {yard.folder}/host.sock || echo decoy
            test ! -e /proc/{os.getpid()}/task/{os.getpid()} || echo decoy
            echo $SERVER_SECRET"""

        outcome = await yard.done(script, sandbox=sandbox, mounts=[yard.folder] if mounted else [])

    assert outcome.text.count("decoy") == found


async def test_the_environment_is_an_allow_list_and_only_the_agent_gets_the_key(yard, decoys):
    listing = "env | sed 's/=.*//; s/^/has:/'"

    await yard.done(f"touch work; test $KEY = {KEY}", setup=listing, verify=listing, env={"OWN": "1"})

    names = set(re.findall(r"HAS:(\w+)", yard.transcript.upper()))
    proxies = {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "NODE_USE_ENV_PROXY"}
    assert names - proxies - {"YARN_HTTP_PROXY", "YARN_HTTPS_PROXY", NODE_VARIABLE, *TRUST_VARIABLES} == {
        *("PATH", "HOME", "TMPDIR", "USER", "LANG", "PWD", "CI"),
        *("OWN", "HOSTLER_ISSUE", "GIT_CONFIG_NOSYSTEM", "GIT_TERMINAL_PROMPT"),
    }


async def test_a_hidden_file_in_a_mount_stays_hidden_when_it_is_replaced(yard, decoys):
    config = yard.folder / "etc/hostler.toml"
    (yard.folder / "etc/shown").write_text("shown")
    run = await yard.busy(f"$WAIT || true; cat {config.parent}/*", mounts=[config.parent])

    config.with_suffix(".new").write_text("decoy")
    config.with_suffix(".new").replace(config)
    marked_processes(yard.mark)[0].kill()

    assert (await run).text == "shown"


async def test_a_toolchain_in_the_operators_home_is_shown_read_only_and_alone(yard, decoys):
    tool = yard.folder / "operator/tools-1.0/bin/greet"
    tool.parent.mkdir(parents=True)
    tool.write_text(f"#!/bin/sh\nls -A {yard.folder}/operator\n")
    tool.chmod(0o755)
    link = yard.folder / "operator/tools"
    link.symlink_to("tools-1.0")
    writes = [f"! touch {folder}/new 2>/dev/null" for folder in (link, yard.mirror.objects, "/usr")]

    outcome = await yard.done(" && ".join([*writes, "greet"]), mounts=[link])

    assert outcome.text.split() == ["tools", "tools-1.0"]


async def test_planted_hooks_and_git_config_never_run_outside(yard):
    trap = yard.folder / "sprung"
    script = f"""printf '#!/bin/sh\\ntouch {trap}; cat' >$HOME/trap; chmod +x $HOME/trap
        for hook in pre-commit post-commit post-checkout post-merge pre-push reference-transaction
        do cp $HOME/trap .git/hooks/$hook; done
        for key in core.fsmonitor filter.x.clean uploadpack.packObjectsHook core.alternateRefsCommand
        do git config $key $HOME/trap; done
        echo '* filter=x' >.gitattributes; echo text >work
        ln -s {trap} {yard.checkout.parent}/notes/pack"""

    first = await yard.done(script, verify="true")
    second = await yard.done("echo more >>work", start=first.head)
    await yard.mirror.push(await yard.remote(), second.head, "pushed")

    assert await yard.read(second, "work") == "text\nmore\n"
    assert not trap.exists()


async def test_the_key_is_on_no_command_line_and_in_no_file(yard):
    run = await yard.busy("$WAIT")

    lines = [process.cmdline() for process in psutil.Process().children(recursive=True)]
    files = list(contents_under(yard.data).values())
    yard.stop.set()
    await run

    assert ["sleep", yard.mark] in lines
    assert KEY not in str(lines) + str(files)


@pytest.mark.parametrize("sandbox", MODES)
async def test_a_stop_leaves_no_process_behind(yard, sandbox):
    run = await yard.busy(f"touch work; {DETACH}; $WAIT", sandbox=sandbox)
    await until(lambda: len(marked_processes(yard.mark)) == 2)

    yard.stop.set()

    assert await yard.changed(await run) == {"work"}
    assert not marked_processes(yard.mark)


@pytest.mark.parametrize("sandbox", MODES)
async def test_what_an_agent_left_running_is_gone_before_verify(yard, sandbox):
    script = (
        f"touch work; mkfifo $HOME/up; {DETACH}; setsid sh -c 'echo $$ >~/up; exec $WAIT' & cat ~/up >work"
    )

    outcome = await yard.done(
        script,
        sandbox=sandbox,
        env={"WAIT": f"sleep {yard.mark}"},
        verify='test -s work; ! grep -qs sleep "/proc/$(cat work)/cmdline"',
    )

    assert outcome.verified
    assert not marked_processes(yard.mark)


@pytest.mark.parametrize(("sandbox", "step"), [("auto", "agent"), ("none", "agent"), ("auto", "verify")])
async def test_killing_the_server_ends_the_agent_and_rejoin_saves_its_work(yard, sandbox, step):
    busy = f"{DETACH}; $WAIT"
    script = f"touch work; {busy}" if step == "agent" else "touch work"
    env = {"WAIT": f"sleep {yard.mark}"}
    order = await yard.order(script, verify=f"touch litter; {busy}", sandbox=sandbox, env=env)
    arguments = (yard.data, order.model_dump_json())
    server = await asyncio.create_subprocess_exec(sys.executable, "-m", "tests.runner.server", *arguments)
    try:
        await until(lambda: len(marked_processes(yard.mark)) == 2)
    finally:
        server.kill()
        await server.wait()
    await until(lambda: not marked_processes(yard.mark))

    outcome = await yard.runner.rejoin(order, print, yard.stop)

    assert (outcome.kind, await yard.changed(outcome)) == ("interrupted", {"work"})
    assert outcome.thread
    assert await yard.mirror.resolve("refs/hostler/runs/run-1") == outcome.head


async def test_rejoin_repeats_an_outcome_that_was_reached_and_invents_none(yard):
    outcome = await yard.done("touch work")

    again = await yard.runner.rejoin(await yard.order("true", run="run-1"), print, yard.stop)
    never = await yard.runner.rejoin(await yard.order("true", workspace="two"), print, yard.stop)

    assert again == outcome
    assert (never.kind, never.head) == ("interrupted", None)


async def test_the_probe_passes_here(yard):
    await yard.runner.probe()

    assert yard.runner.unavailable_reason(sandboxed=True) is None


@pytest.mark.parametrize(
    "bwrap",
    [
        "echo No permissions to create a namespace >&2; exit 1",
        'while [ "$1" != -- ]; do shift; done; shift; exec "$@"',
    ],
    ids=["refused", "confines nothing"],
)
async def test_where_no_sandbox_works_runs_are_held_with_the_remedy(yard, monkeypatch, bwrap):
    program = yard.folder / "bwrap"
    program.write_text(f"#!/bin/sh\n{bwrap}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{yard.folder}:{os.environ['PATH']}")
    assert shutil.which("bwrap") == str(program)

    await yard.runner.probe()

    assert 'sandbox = "none"' in yard.runner.unavailable_reason(sandboxed=True).text
    assert (await yard.run("true")).failure.code == "sandbox_unavailable"
    assert yard.runner.unavailable_reason(sandboxed=False) is None
    await yard.done("true", sandbox="none")


async def test_seatbelt_fails_closed_where_it_does_not_run(yard, monkeypatch):
    monkeypatch.setattr(confine, "LINUX", False)

    await yard.runner.probe()

    assert "sandbox-exec" in yard.runner.unavailable_reason(sandboxed=True).text


def test_a_seatbelt_profile_denies_by_default_and_names_nothing_hidden(yard, decoys):
    shown = view.build([yard.folder], [yard.checkout], [yard.data, *yard.hidden])

    profile = confine.seatbelt(shown, yard.checkout, online=False)[-1]

    assert "(deny default)" in profile
    assert "(remote ip)" not in profile
    assert f'"{yard.origin}"' in profile
    assert not any(f'subpath "{folder}"' in profile for decoy in decoys for folder in (decoy, *decoy.parents))
