from tests.faults.soak import evidence
from tests.faults.soak.driver import Size, soaked
from tests.faults.soak.verdict import faults_of


async def test_nothing_is_lost_doubled_or_merged_wrongly_while_everything_goes_wrong(tmp_path):
    async with soaked(tmp_path, Size(issues=12, projects=3, kills=3, speed=300), tmp_path) as soak:
        assert not soak.evidence, (soak.evidence / "summary.txt").read_text()
        assert any(call.status == 502 for call in soak.world.github.calls)

        # The soak does notice a fault, and says where it was.
        issue = next(iter(soak.plots))
        await issue.comment("<!-- hostler:status -->\nOnce more", by=soak.world.github.app.login)
        soak.faults = await faults_of(soak)
        kept = evidence.keep(soak, tmp_path)
        assert f"with a comment made twice: {issue.ref}" in (kept / "summary.txt").read_text()
        story = (kept / f"{issue.repo.name}-{issue.number}.txt").read_text()
        assert all(part in story for part in ("Once more", "KILLED", "agent told", "/merge → "))
