"""Tasks, Runs and the fleet's state."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "task",
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("phase", sa.String(), nullable=False),
        sa.Column("approved_at", sa.Float(), nullable=True),
        sa.Column("approver", sa.String(), nullable=False),
        sa.Column("updated", sa.Float(), nullable=False),
        sa.Column("note_code", sa.String(), nullable=False),
        sa.Column("note", sa.String(), nullable=False),
        sa.Column("targeted", sa.Boolean(), nullable=False),
        sa.Column("source", sa.String(), nullable=False),
        sa.Column("job", sa.String(), nullable=True),
        sa.Column("since", sa.Float(), nullable=True),
        sa.Column("anyway", sa.Boolean(), nullable=False),
        sa.Column("preempt", sa.Boolean(), nullable=False),
        sa.Column("now", sa.Boolean(), nullable=False),
        sa.Column("flock", sa.String(), nullable=True),
        sa.Column("machine", sa.String(), nullable=True),
        sa.Column("tags", sa.JSON(), nullable=False),
        sa.Column("normal", sa.Boolean(), nullable=False),
        sa.Column("place", sa.String(), nullable=True),
        sa.Column("claimed", sa.Boolean(), nullable=False),
        sa.Column("resuming", sa.Boolean(), nullable=False),
        sa.Column("tied", sa.Boolean(), nullable=False),
        sa.Column("delivered", sa.Boolean(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("not_before", sa.Float(), nullable=False),
        sa.Column("spent_usd", sa.Float(), nullable=False),
        sa.Column("workspace", sa.String(), nullable=True),
        sa.Column("base", sa.String(), nullable=True),
        sa.Column("head", sa.String(), nullable=True),
        sa.Column("thread", sa.String(), nullable=True),
        sa.Column("harness", sa.String(), nullable=True),
        sa.Column("home", sa.String(), nullable=True),
        sa.Column("briefed", sa.String(), nullable=False),
        sa.Column("last_comment", sa.Integer(), nullable=False),
        sa.Column("followup", sa.String(), nullable=False),
        sa.Column("merge", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("project", "number"),
    )
    op.create_index(op.f("ix_task_updated"), "task", ["updated"], unique=False)
    op.create_table(
        "run",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("turn", sa.String(), nullable=True),
        sa.Column("activity", sa.String(), nullable=False),
        sa.Column("workspace", sa.String(), nullable=False),
        sa.Column("lane", sa.Integer(), nullable=False),
        sa.Column("level", sa.Integer(), nullable=False),
        sa.Column("slot", sa.String(), nullable=False),
        sa.Column("flock", sa.String(), nullable=False),
        sa.Column("machine", sa.String(), nullable=False),
        sa.Column("credential", sa.String(), nullable=False),
        sa.Column("model", sa.String(), nullable=True),
        sa.Column("effort", sa.String(), nullable=True),
        sa.Column("waited", sa.Float(), nullable=False),
        sa.Column("started", sa.Float(), nullable=False),
        sa.Column("order", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("halt", sa.String(), nullable=True),
        sa.Column("ended", sa.Float(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=True),
        sa.Column("code", sa.String(), nullable=True),
        sa.Column("message", sa.String(), nullable=False),
        sa.Column("cost_usd", sa.Float(), nullable=False),
        sa.Column("base_branch", sa.String(), nullable=False),
        sa.Column("base", sa.String(), nullable=False),
        sa.Column("head", sa.String(), nullable=True),
        sa.Column("deleted", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index(op.f("ix_run_ended"), "run", ["ended"], unique=False)
    op.create_index(op.f("ix_run_started"), "run", ["started"], unique=False)
    op.create_index(
        "one_live_run",
        "run",
        ["project", "number"],
        unique=True,
        sqlite_where=sa.text("ended IS NULL AND number > 0"),
    )
    op.create_index("runs_of_issue", "run", ["project", "number", "started"], unique=False)
    op.create_table(
        "checkout",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("project_id", sa.Integer(), nullable=False),
        sa.Column("machines", sa.JSON(), nullable=False),
        sa.Column("unsaved", sa.String(), nullable=True),
        sa.Column("expires", sa.Float(), nullable=True),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "fact",
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.Column("at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("kind", "name"),
    )
