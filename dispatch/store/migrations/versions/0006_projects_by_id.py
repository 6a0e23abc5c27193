"""Projects by id, Tasks as documents, and the ledger of spending and merges."""

import json
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

BY_NAME = ("task", "landings", "merges", "session")
WITH_ID = ("run", "checkout")
REQUEST = "source job since not_before flock machine place".split()  # noqa: SIM905
REQUEST_FLAGS = {name: name for name in ("targeted", "anyway", "preempt", "now")}
REQUEST_FLAGS |= {"normal": "level_override", "tied": "pinned_by_preemption"}
KEPT = "title attempts spent_usd workspace base head followup".split()  # noqa: SIM905


def upgrade() -> None:
    _key_projects_by_id()
    _start_the_ledger()
    _rewrite_tasks()
    _extend_sessions()


def _rows(query: str) -> list[Any]:
    return list(op.get_bind().exec_driver_sql(query).mappings())


def _key_projects_by_id() -> None:
    watched = _rows("SELECT project, json_extract(document, '$.id') AS id FROM mirrored WHERE kind = 'watch'")
    ids = {row["project"]: row["id"] for row in watched}
    names = {project_id: name for name, project_id in ids.items()}
    for table in WITH_ID:
        for row in _rows(f"SELECT project, project_id AS id FROM {table} ORDER BY rowid DESC"):
            if row["id"] not in names:
                name = f"{row['project']}~{row['id']}" if row["project"] in ids else row["project"]
                ids[name], names[row["id"]] = row["id"], name
    for table in BY_NAME:
        for row in _rows(f"SELECT DISTINCT project FROM {table}"):
            ids.setdefault(row["project"], -len(ids) - 1)  # no longer watched, and its id was never stored
    renames = _rows("SELECT name, json_extract(value, '$.to') AS new FROM fact WHERE kind = 'rename'")
    project = op.create_table(
        "project",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("name", sa.String, nullable=False, unique=True),
        sa.Column("former_names", sa.JSON, nullable=False),
    )
    op.bulk_insert(
        project,
        [
            {"id": each, "name": name, "former_names": [old["name"] for old in renames if old["new"] == name]}
            for name, each in ids.items()
        ],
    )
    op.execute("DELETE FROM fact WHERE kind = 'rename'")
    # It would refuse two live Runs of Projects that only swap keys, and the copying loses its condition.
    op.drop_index("one_live_run")
    for table in (*BY_NAME, *WITH_ID):
        key = "project_id" if table in WITH_ID else f"(SELECT id FROM project WHERE name = {table}.project)"
        op.execute(f"UPDATE {table} SET project = {key}")
        with op.batch_alter_table(table) as batch:
            batch.alter_column("project", type_=sa.Integer)
            if table in WITH_ID:
                batch.drop_column("project_id")
            if table == "run":
                batch.alter_column("order", new_column_name="spec")
    live = sa.text("ended IS NULL AND number > 0")
    op.create_index("one_live_run", "run", ["project", "number"], unique=True, sqlite_where=live)


def _start_the_ledger() -> None:
    op.create_table(
        "charge",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("project", sa.Integer, nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("run", sa.String, nullable=False),
        sa.Column("at", sa.Float, nullable=False, index=True),
        sa.Column("usd", sa.Float, nullable=False),
        sa.Index("charges_of_issue", "project", "number"),
    )
    op.execute(
        "INSERT INTO charge (project, number, run, at, usd) "
        "SELECT project, number, id, ended, cost_usd FROM run WHERE ended IS NOT NULL AND cost_usd > 0"
    )
    op.create_table(
        "merge_record",
        sa.Column("project", sa.Integer, primary_key=True),
        sa.Column("pull", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("branch", sa.String, nullable=False),
        sa.Column("at", sa.Float, nullable=False, index=True),
        sa.Column("cost_usd", sa.Float, nullable=False),
    )
    op.execute(
        "INSERT OR IGNORE INTO merge_record SELECT project, pull, number, coalesce(title, ''), "
        "coalesce(json_extract(facts, '$.base'), ''), merged_at, coalesce(spent_usd, 0) "
        "FROM landings LEFT JOIN task USING (project, number) WHERE merged_at IS NOT NULL"
    )
    op.create_table(
        "unmerged_record",
        sa.Column("project", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("work", sa.String, primary_key=True),
        sa.Column("result", sa.String, primary_key=True),
        sa.Column("title", sa.String, nullable=False),
        sa.Column("pull", sa.Integer),
        sa.Column("at", sa.Float, nullable=False, index=True),
        sa.Column("cost_usd", sa.Float, nullable=False),
    )
    op.execute(
        "INSERT INTO unmerged_record SELECT project, number, coalesce(workspace, ''), CASE note_code "
        "WHEN 'report' THEN 'no_change' WHEN 'pull_closed' THEN 'closed_unmerged' ELSE 'stopped' END, "
        "title, CASE WHEN delivered THEN pull END, updated, spent_usd "
        "FROM task LEFT JOIN landings USING (project, number) "
        "WHERE (phase = 'stopped' OR (phase = 'done' AND note_code = 'report')) "
        "AND (workspace IS NOT NULL OR delivered)"
    )
    op.drop_index("ix_landings_merged_at")
    with op.batch_alter_table("landings") as batch:
        batch.drop_column("merged_at")
    for table in ("charge", "merge_record", "unmerged_record"):
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER no_{change}_of_{table} BEFORE {change} ON {table} "
                "BEGIN SELECT RAISE(ABORT, 'the ledger is only added to'); END"
            )


def _extend_sessions() -> None:
    op.add_column("session", sa.Column("revision", sa.Integer, nullable=False, server_default="0"))
    op.add_column("session", sa.Column("revised_by", sa.String, nullable=False, server_default=""))
    op.add_column("session", sa.Column("together", sa.Boolean, nullable=False, server_default="0"))
    with op.batch_alter_table("session") as batch:  # the defaults were for the rows that exist
        for name in ("revision", "revised_by", "together"):
            batch.alter_column(name, server_default=None)


def _rewrite_tasks() -> None:
    rows = _rows(
        "SELECT task.*, landings.pull, json_extract(landings.facts, '$.heard') AS reviews, "
        "(SELECT base_branch FROM run WHERE (project, number) = "
        "(task.project, task.number) ORDER BY started DESC) AS target "
        "FROM task LEFT JOIN landings USING (project, number)"
    )
    op.drop_table("task")
    task = op.create_table(
        "task",
        sa.Column("project", sa.Integer, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("phase", sa.String, nullable=False),
        sa.Column("open", sa.Boolean, nullable=False, index=True),
        sa.Column("updated", sa.Float, nullable=False, index=True),
        sa.Column("document", sa.JSON, nullable=False),
    )
    op.bulk_insert(
        task,
        [
            {name: row[name] for name in ("project", "number", "phase", "updated")}
            | {"open": row["phase"] not in ("stopped", "done") or row["approved_at"] is not None}
            | {"document": _document(row)}
            for row in rows
        ],
    )
    op.execute("UPDATE landings SET facts = json_remove(facts, '$.heard')")


def _document(row: Any) -> dict[str, Any]:
    request = {name: row[name] for name in REQUEST} | {"tags": json.loads(row["tags"])}
    request |= {new: bool(row[old]) for old, new in REQUEST_FLAGS.items()}
    ended_by = "writer" if row["phase"] in ("stopped", "paused", "asking") else "hostler"
    thread = {"id": row["thread"], "harness": row["harness"], "machine": row["home"]}
    reviews = json.loads(row["reviews"] or "null") if row["delivered"] else []
    watermark = {"issue": row["briefed"], "last_comment": row["last_comment"], "reviews": reviews}
    has_begun = bool(row["workspace"] or row["delivered"])
    return {
        **{name: row[name] for name in KEPT},
        **{name: bool(row[name]) for name in ("claimed", "resuming", "delivered")},
        "why": [row["note_code"], row["note"], ended_by] if row["note_code"] else None,
        "approval": None if row["approved_at"] is None else {"by": row["approver"], "at": row["approved_at"]},
        "approver": row["approver"],
        "request": request,
        "branch": f"hostler/issue-{row['number']}" if has_begun else None,
        "target": row["target"] if has_begun else None,
        "pull": row["pull"] if row["delivered"] else None,
        "threads": {"author": thread} if row["home"] else {},
        "heard": {"watermark": watermark if row["briefed"] else None},
        "merge": json.loads(row["merge"]),
    }
