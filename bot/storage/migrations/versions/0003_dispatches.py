"""The GitHub Actions runs that were asked for."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "dispatches",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("bisection_id", _SERIAL, sa.ForeignKey("bisections.id"), nullable=False, index=True),
        sa.Column("repo_id", sa.BigInteger, nullable=False, index=True),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.Column("branch", sa.Text, nullable=False),
        sa.Column("observed_before", sa.Integer, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("sent_at", sa.Double),
        sa.Column("accepted", sa.Boolean, nullable=False),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("claimed", sa.Boolean, nullable=False),
        sa.Column("outcome", sa.Text),
    )
    is_open = sa.text("outcome IS NULL")
    op.create_index(
        "one_open_dispatch_a_bisection",
        "dispatches",
        ["bisection_id"],
        unique=True,
        sqlite_where=is_open,
        postgresql_where=is_open,
    )
