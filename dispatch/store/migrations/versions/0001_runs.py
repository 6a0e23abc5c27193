"""Tasks, Runs and the fleet's state."""

revision = "0001"
down_revision = None


def upgrade() -> None:
    pass
