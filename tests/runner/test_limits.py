"""Caps on a Run, and a Machine that runs short. Shortages are made-up readings, and caps are small."""

import asyncio

import pytest

from dispatch.runner.limits import rules
from dispatch.runner.limits.machine import MachineGauge
from dispatch.runner.limits.rules import MB, Held, Memory
from dispatch.runner.spec import EnvironmentSpec
from tests.runner.yard import marked_processes
from tests.world.waiting import until

GB = 1024 * MB
ROOMY = Memory(total=8 * GB, available=4 * GB)


def holding(megabytes, then="$WAIT"):
    return f"""python3 -IS -c 'import os; kept = b"x" * ({megabytes} << 20); os.system("{then}")'"""


def in_a_memfd(megabytes):
    return f'import mmap, os, time; os.posix_fallocate(fd := os.memfd_create("a"), 0, {megabytes} << 20)'


async def bystander(yard):
    """A second Run, which ends well once `finish` is awaited."""
    task = await yard.busy("$WAIT || true; touch fine", workspace="two", branch="hostler/issue-2")
    [sleeper] = marked_processes(yard.mark)

    async def finish():
        sleeper.kill()
        assert (await task).kind == "done"

    return finish


@pytest.mark.parametrize(
    ("caps", "script", "words"),
    [
        ({"memory_mb": 70}, holding(90, "sleep 600"), "`memory_mb` is 70"),
        ({"memory_mb": 70}, f"({holding(90, 'sleep 600')} &)", "`memory_mb` is 70"),
        ({"memory_mb": 70}, "head -c 30M /dev/zero | tee /tmp/a /var/tmp/a >/dev/shm/a", "`memory_mb` is 70"),
        ({"memory_mb": 70}, f"python3 -IS -c '{in_a_memfd(90)}; time.sleep(600)'", "`memory_mb` is 70"),
        ({"disk_mb": 4}, "head -c 6M /dev/zero >~/large", "`disk_mb` is 4"),
        ({"max_processes": 12}, "for n in $(seq 15); do sleep 600 & done", "`max_processes` is 12"),
        ({"memory_mb": 70, "sandbox": "none"}, holding(90, "sleep 600"), "`memory_mb` is 70"),
    ],
    ids=["memory", "detached", "temporary folders", "memfd", "disk", "processes", "no sandbox"],
)
async def test_a_run_past_its_cap_is_stopped_with_its_work_while_another_goes_on(yard, caps, script, words):
    finish = await bystander(yard)
    outcome = await yard.run(f"echo kept >early; {script}; sleep 600", **caps)

    assert outcome.failure.code == "over_limit"
    assert words in outcome.failure.message
    assert await yard.read(outcome, "early") == "kept\n"
    await finish()


@pytest.mark.parametrize("command", ["setup", "verify"])
async def test_the_projects_own_commands_are_capped_too(yard, command):
    outcome = await yard.run("touch work", memory_mb=70, **{command: holding(90, "sleep 600")})

    assert outcome.failure.code == "over_limit"


@pytest.mark.parametrize(
    "keeping",
    ['import os, time; kept = b"x" * (40 << 20)', f"{in_a_memfd(55)}; kept = mmap.mmap(fd, 0); kept[::4096]"],
    ids=["memory", "mapped memfd"],
)
async def test_pages_that_forked_processes_share_count_once(yard, monkeypatch, keeping):
    judged, judge = [], rules.over_caps
    monkeypatch.setattr(rules, "over_caps", lambda held, *more: judged.append(held) or judge(held, *more))
    forks = f"{keeping}; os.fork(); os.fork(); time.sleep(600)"
    task = asyncio.create_task(yard.run(f"python3 -IS -c '{forks}'", memory_mb=100))
    await until(lambda: task.done() or any(held.processes >= 6 for held in judged))
    yard.stop.set()

    assert (await task).kind == "interrupted"


async def test_sandboxes_are_first_for_the_kernels_own_killer_and_have_a_hard_limit_on_processes(yard):
    outcome = await yard.done("cat /proc/self/oom_score_adj; bash -c 'ulimit -Hu'", max_processes=50)

    assert outcome.text.split() == ["1000", "132"]


async def test_on_a_machine_short_of_memory_the_run_that_holds_the_most_ends_and_new_ones_wait(yard):
    finish, gauge = await bystander(yard), yard.runner.watchdog.gauge
    task = asyncio.create_task(yard.run(holding(80, f"sleep 1{yard.mark}")))
    await until(lambda: marked_processes(f"1{yard.mark}"))
    gauge.memory = lambda: Memory(total=4 * GB, available=10 * MB)
    outcome = await task

    assert outcome.failure.code == "memory_short"
    assert "this Run held the most" in outcome.failure.message
    assert yard.runner.unavailable_reason(sandboxed=True).code == "memory_short"
    await finish()


async def test_on_a_machine_short_of_disk_the_largest_checkout_goes_and_its_work_is_kept(yard, monkeypatch):
    monkeypatch.setattr("dispatch.runner.limits.holdings.HUGE_FILE", 2 * MB)
    finish, yard.min_free_mb = await bystander(yard), 16
    script = (
        f"echo kept >early; head -c 3M /dev/zero >huge; head -c 1M /dev/zero >~/large; sleep 1{yard.mark}"
    )
    task = asyncio.create_task(yard.run(script))
    await until(lambda: marked_processes(f"1{yard.mark}"))
    yard.runner.watchdog.gauge.free_disk = lambda: 1 * MB
    outcome = await task

    assert outcome.failure.code == "disk_short"
    assert await yard.changed(outcome) == {"early"}
    assert not list(yard.data.glob("workspaces/*/home/large"))
    await finish()
    assert (await yard.done("cat early", start=outcome.head)).text == "kept"


@pytest.mark.parametrize(
    ("used", "at_start", "stopped"),
    [(100, 0, False), (101, 0, True), (101, 99, True), (305, 300, False), (311, 300, True)],
)
def test_a_checkout_that_begins_over_its_cap_has_room_to_be_cleaned_up(used, at_start, stopped):
    assert bool(rules.over_disk(used * MB, at_start * MB, 100)) == stopped


def test_with_no_caps_written_only_processes_and_temporary_folders_are_bounded():
    def judged(**held):
        return rules.over_caps(
            Held(**{"memory": 0, "temporary": 0, "processes": 1} | held), EnvironmentSpec(), ROOMY
        )

    assert judged(memory=7 * GB, temporary=4 * GB, processes=4096) is None
    assert "temporary folders" in judged(temporary=5 * GB).message
    assert "4,097 processes" in judged(processes=4097).message


def test_no_run_is_ended_for_a_shortage_that_it_could_not_relieve():
    assert rules.holder_of_most({"small": 20 * MB, "smaller": MB}, reserve=400 * MB) is None
    assert rules.holder_of_most({"small": 20 * MB, "large": GB}, reserve=400 * MB) == "large"


@pytest.mark.parametrize(
    ("line", "files"),
    [
        (
            "0::/system.slice/hostler.service",
            {
                "system.slice/hostler.service/memory.max": "max",
                "system.slice/memory.max": 200 * MB,
                "system.slice/memory.current": 190 * MB,
                "system.slice/memory.stat": f"anon 1\nactive_file {10 * MB}\ninactive_file {20 * MB}",
            },
        ),
        (
            "4:memory:/docker/abc",
            {
                "memory/memory.limit_in_bytes": 200 * MB,
                "memory/memory.usage_in_bytes": 190 * MB,
                "memory/memory.stat": f"inactive_file 1\ntotal_inactive_file {30 * MB}",
            },
        ),
    ],
)
def test_the_limit_of_a_service_or_a_container_is_the_machines_memory(tmp_path, line, files):
    for name, text in {
        "proc/self/cgroup": line,
        **{f"sys/fs/cgroup/{k}": v for k, v in files.items()},
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")

    assert MachineGauge(tmp_path, tmp_path).memory() == Memory(total=200 * MB, available=40 * MB)
