from tests.faults.soaking import Size, soaked


async def test_nothing_is_lost_doubled_or_started_early_while_everything_goes_wrong(tmp_path):
    async with soaked(tmp_path, Size(issues=12, projects=3, kills=3, speed=600)) as soak:
        assert soak.lost == []
        assert (soak.early, soak.repeated, soak.overlapped, soak.duplicated) == ([], [], [], [])
        assert (soak.errors, soak.checkouts) == ([], [])
        assert soak.answers[502] > 0
