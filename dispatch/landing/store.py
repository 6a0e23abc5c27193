"""Reads and writes Landings, and the merges whose checks are still watched."""

from pydantic import TypeAdapter

from dispatch.landing.model import Landing, Merge
from dispatch.landing.repair_history import Streaks
from dispatch.store.database import Database
from dispatch.store.facts import Fact
from dispatch.store.landings import WITHOUT_A_PULL, LandingRow, MergeRow
from dispatch.store.ledger import MergeRecord, spent_on
from frontier.rules.branch_names import branch_for
from frontier.rules.refs import Ref

LANDING = TypeAdapter(Landing)
MERGE = TypeAdapter(Merge)
STREAKS = "unmended_checks"


class LandingStore:
    def __init__(self, db: Database) -> None:
        self._db = db

    def save(self, landing: Landing) -> None:
        facts = LANDING.dump_python(landing, mode="json", exclude={"ref"})
        self._db.save(
            LandingRow(**landing.ref._asdict(), pull=landing.pull, retired=landing.retired, facts=facts)
        )

    def of_issue(self, ref: Ref) -> Landing | None:
        row = self._db.first(LandingRow, project=ref.project, number=ref.number)
        return _landing(row) if row else None

    def of_pull(self, pull: Ref) -> Landing | None:
        row = self._db.first(LandingRow, project=pull.project, pull=pull.number)
        return _landing(row) if row else None

    def unretired(self) -> list[Landing]:
        return [_landing(row) for row in self._db.find(LandingRow, retired=False)]

    def without_a_pull(self, project: str) -> list[Landing]:
        return [_landing(row) for row in self._db.rows(LandingRow, WITHOUT_A_PULL, {"project": project})]

    def spent_on(self, ref: Ref) -> float:
        return spent_on(self._db, ref)

    def record_merged(self, landing: Landing, title: str, at: float) -> None:
        """Add it to the ledger, where it stays whatever becomes of its Issue."""
        assert landing.pull
        ref, cost = landing.ref, spent_on(self._db, landing.ref)
        branch = landing.base or ""
        self._db.append(
            MergeRecord(**ref._asdict(), pull=landing.pull, title=title, branch=branch, at=at, cost_usd=cost)
        )

    def streaks(self, project: str) -> Streaks:
        fact = self._db.first(Fact, kind=STREAKS, name=str(self._db.projects.id_of(project)))
        return fact.value if fact else {}

    def save_streaks(self, project: str, streaks: Streaks, at: float) -> None:
        name = str(self._db.projects.id_of(project))
        self._db.save(Fact(kind=STREAKS, name=name, value=dict(streaks), at=at))

    def save_merge(self, merge: Merge) -> None:
        facts = MERGE.dump_python(merge, mode="json", exclude={"pull"})
        self._db.save(MergeRow(project=merge.pull.project, pull=merge.pull.number, facts=facts))

    def drop_merge(self, merge: Merge) -> None:
        self._db.delete(MergeRow, project=merge.pull.project, pull=merge.pull.number)

    def merges(self, **equal: object) -> list[Merge]:
        """Oldest first."""
        rows = self._db.find(MergeRow, **equal)
        merges = (MERGE.validate_python(row.facts | {"pull": (row.project, row.pull)}) for row in rows)
        return sorted(merges, key=lambda merge: merge.at)


def _landing(row: LandingRow) -> Landing:
    ref = Ref(row.project, row.number)
    return LANDING.validate_python({"branch": branch_for(ref)} | row.facts | {"ref": ref})
