"""The store's format: what the migrations make, and a store that an earlier run of Hostler left."""

import json
import sqlite3
from contextlib import closing

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import create_engine
from sqlmodel import SQLModel

import bot.app  # noqa: F401 (loads every table's model)
from dispatch.landing.store import LANDING, MERGE
from dispatch.store.database import Database
from dispatch.store.issue_cache import COMMENT_STATE, ISSUE, WATCH
from tests.faults import sample
from tests.scenarios.cli.reading import get, order

ADVICE = "add a migration; or, if this format is unreleased, run `python -m tests.faults.sample`"


def shape_of(path):
    """What Alembic's comparison leaves out: primary keys, and the conditions of indexes."""
    with closing(sqlite3.connect(path)) as store:
        keys = "SELECT m.name, c.name, c.pk FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.pk"
        indexes = "SELECT tbl_name, name, sql FROM sqlite_master WHERE type = 'index'"
        return {
            row for query in (keys, indexes) for row in store.execute(query) if row[0] != "alembic_version"
        }


def differences_from_the_models(db):
    with db.transaction() as connection:
        context = MigrationContext.configure(connection, opts={"compare_server_default": True})
        return compare_metadata(context, SQLModel.metadata)


def test_the_migrations_give_exactly_the_tables_of_the_models(tmp_path):
    with closing(Database(tmp_path / "migrated.db")) as db:
        assert differences_from_the_models(db) == []
    engine = create_engine(f"sqlite:///{tmp_path}/declared.db")
    SQLModel.metadata.create_all(engine)
    engine.dispose()
    assert shape_of(tmp_path / "migrated.db") == shape_of(tmp_path / "declared.db")


def load_sample(path):
    with closing(sqlite3.connect(path)) as store:
        store.executescript(sample.SAMPLE.read_text("utf-8"))
    return path


def is_within(stored, read):
    if isinstance(stored, dict):
        return all(key in read and is_within(value, read[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return len(stored) <= len(read) and all(map(is_within, stored, read))
    return stored == read


def test_the_sample_store_has_every_table_and_no_field_of_it_is_dropped(tmp_path):
    with closing(Database(load_sample(tmp_path / "hostler.db"))) as db, db.transaction() as store:
        assert differences_from_the_models(db) == [], ADVICE
        empty = [name for name, table in SQLModel.metadata.tables.items() if not store.scalar(table.select())]
        assert empty == [], "give the sample a row of each"
        for adapter, query in (
            (WATCH, "SELECT document FROM mirrored WHERE kind = 'watch'"),
            (ISSUE, "SELECT document FROM mirrored WHERE kind = 'issue'"),
            (COMMENT_STATE, "SELECT document FROM mirrored WHERE kind = 'voice'"),
            (LANDING, "SELECT json_set(facts, '$.ref', json_array('a/b', number)) FROM landings"),
            (MERGE, "SELECT json_set(facts, '$.pull', json_array('a/b', pull)) FROM merges"),
        ):
            documents = store.exec_driver_sql(query).scalars().all()
            assert documents, query
            for document in documents:
                read = adapter.dump_python(adapter.validate_json(document), mode="json")
                assert is_within(json.loads(document), read), ADVICE


async def test_the_sample_store_opens_whole_with_no_help_from_github(stopped_world):
    world = stopped_world
    world.data_dir.mkdir()
    load_sample(world.data_dir / "hostler.db")
    await sample.configure(world)
    world.github.faults.fail = {"*": 503}
    await world.start()

    tasks = {task["title"]: task for task in await get(world, "tasks")}
    waiting = ["Targeted", "Running", "Out of credit", "Waiting", "Update dependencies"]
    assert {title: task["state"] for title, task in tasks.items()} == dict.fromkeys(waiting, "queued") | {
        "Merged": "done",
        "In review": "in_review",
        "Blocked": "blocked",
        "Asking": "needs_info",
        "Paused": "paused",
        "Aborted": "stopped",
    }
    assert (tasks["Merged"]["pull"], tasks["Merged"]["cost_usd"], tasks["In review"]["pull"]) == (2, 1.25, 4)
    assert (await order(world))[0] == tasks["Targeted"]["task"]
    assert (await get(world, "status"))["suspended"]
    report = await get(world, "report", since="36500d")
    results = {each["title"]: each["result"] for each in report["merged"] + report["unmerged"]}
    assert results == {"Merged": "merged", "Aborted": "stopped"}
    assert [token["name"] for token in await get(world, "tokens")] == ["laptop"]
    assert [job["last_task"] for job in await get(world, "jobs")] == [tasks["Update dependencies"]["task"]]
    (session,) = world.dispatcher.sessions.latest(None)
    assert [message["text"] for message in session.messages] == ["Let people export", "Which format?"]
