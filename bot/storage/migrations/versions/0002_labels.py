"""Release-note labels: their owners, their check runs, and the models."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "label_marks",
        sa.Column("repo_id", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("label", sa.Text, primary_key=True),
        sa.Column("mark", sa.Text, nullable=False),
    )
    op.create_table(
        "label_checks",
        sa.Column("repo_id", sa.BigInteger, primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("head_sha", sa.Text, nullable=False),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("digest", sa.Text),
    )
    op.create_table(
        "label_models",
        sa.Column("repo_id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("trained_at", sa.Double),
        sa.Column("summary", sa.Text),
        sa.Column("content", sa.LargeBinary),
    )
