"""Deliveries, jobs, repositories, runners, comments, scripts and bisections."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "deliveries",
        sa.Column("guid", sa.Text, primary_key=True),
        sa.Column("event", sa.Text, nullable=False),
        sa.Column("subject", sa.Text, unique=True),
        sa.Column("received_at", sa.Double, nullable=False, index=True),
    )
    op.create_table(
        "delivery_checks",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("until", sa.Double, nullable=False),
    )
    op.create_table(
        "jobs",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False, index=True),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("repo", sa.JSON),
        sa.Column("installation_id", sa.BigInteger, nullable=False),
        sa.Column("delivery", sa.Text),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("due_at", sa.Double, nullable=False),
        sa.Column("lease", sa.Text),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("error", sa.Text, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sqlite_autoincrement=True,
    )
    running = sa.text("state = 'running'")
    op.create_index(
        "one_running_job_a_lane", "jobs", ["lane"], unique=True, sqlite_where=running, postgresql_where=running
    )
    op.create_table(
        "repositories",
        sa.Column("id", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("installation_id", sa.BigInteger, nullable=False),
        sa.Column("full_name", sa.Text, nullable=False),
        sa.Column("default_branch", sa.Text, nullable=False),
        sa.Column("clone_url", sa.Text, nullable=False),
        sa.Column("html_url", sa.Text, nullable=False),
        sa.Column("installed", sa.Boolean, nullable=False),
    )
    op.create_table(
        "runner_tokens",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("digest", sa.Text, nullable=False, unique=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("repos", sa.JSON, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("revoked", sa.Boolean, nullable=False),
    )
    op.create_table(
        "runners",
        sa.Column("token_id", _SERIAL, sa.ForeignKey("runner_tokens.id"), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("labels", sa.JSON, nullable=False),
        sa.Column("scripts", sa.Boolean, nullable=False),
        sa.Column("seen_at", sa.Double, nullable=False),
    )
    op.create_table(
        "comments",
        sa.Column("repo_id", sa.BigInteger, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("comment_id", sa.BigInteger),
        sa.Column("digest", sa.Text),
    )
    op.create_table(
        "scripts",
        sa.Column("repo_id", sa.BigInteger, primary_key=True),
        sa.Column("issue", sa.Integer, primary_key=True),
        sa.Column("hash", sa.Text, primary_key=True),
        sa.Column("script", sa.JSON, nullable=False),
    )
    op.create_table(
        "bisections",
        sa.Column("id", _SERIAL, primary_key=True),
        sa.Column("key", sa.Text, nullable=False, unique=True),
        sa.Column("origin", sa.Text, nullable=False, unique=True),
        sa.Column("repo_id", sa.BigInteger, sa.ForeignKey("repositories.id"), nullable=False),
        sa.Column("issue", sa.Integer, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False, index=True),
        sa.Column("plan", sa.JSON, nullable=False),
        sa.Column("state", sa.Text, nullable=False, index=True),
        sa.Column("holder", sa.Text),
        sa.Column("runner", sa.Text),
        sa.Column("lease", sa.Text),
        sa.Column("lease_until", sa.Double),
        sa.Column("fruitless_claims", sa.Integer, nullable=False),
        sa.Column("progress", sa.JSON),
        sa.Column("result", sa.JSON),
        sa.Column("credits", sa.JSON),
        sa.Column("cancelled_by", sa.Text),
        sa.Column("withdrawn", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("finished_at", sa.Double),
    )
    op.create_index("bisections_of_an_issue", "bisections", ["repo_id", "issue"])
    op.create_table(
        "observations",
        sa.Column("bisection_id", _SERIAL, sa.ForeignKey("bisections.id"), primary_key=True, autoincrement=False),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("observation", sa.JSON, nullable=False),
        sa.Column("log", sa.Text, nullable=False),
    )
