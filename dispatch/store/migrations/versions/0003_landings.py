"""Landings."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "landings",
        sa.Column("project", sa.String, primary_key=True),
        sa.Column("number", sa.Integer, primary_key=True),
        sa.Column("pull", sa.Integer),
        sa.Column("merged_at", sa.Float, index=True),
        sa.Column("retired", sa.Boolean, nullable=False, index=True),
        sa.Column("facts", sa.JSON, nullable=False),
        sa.Index("landings_by_pull", "project", "pull"),
    )
    op.create_table(
        "merges",
        sa.Column("project", sa.String, primary_key=True),
        sa.Column("pull", sa.Integer, primary_key=True),
        sa.Column("facts", sa.JSON, nullable=False),
    )
