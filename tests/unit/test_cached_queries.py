"""A cached query runs again exactly when its answer may differ."""

from contextlib import closing

from dispatch.store.database import Database
from dispatch.store.facts import Fact
from dispatch.store.ledger import Charge, spent_since


def test_it_follows_writes_to_its_tables_and_renames_and_nothing_else(tmp_path):
    with closing(Database(tmp_path / "store.db")) as db:
        db.projects.record(1, "acme/app")

        def spent():
            return db.cached(spent_since, [Charge], 0)

        assert spent() == []
        db.append(Charge(project="acme/app", number=1, run="a", at=5, usd=2))
        assert (first := spent()) == [("acme/app", 2, 5)]
        db.save(Fact(kind="other", name="fact", at=6))
        assert spent() is first
        db.projects.record(1, "acme/shop")
        assert spent() == [("acme/shop", 2, 5)]
