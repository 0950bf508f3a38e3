"""The exchange."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "exchange_account",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("pledged", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_account")),
    )
    op.create_table(
        "exchange_blocks",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_blocks")),
        sa.UniqueConstraint("worker_id", name=op.f("uq_exchange_blocks_worker_id")),
    )
    op.create_table(
        "exchange_hit_types",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("keywords", sa.Text(), nullable=False),
        sa.Column("reward", sa.BigInteger(), nullable=False),
        sa.Column("duration", sa.BigInteger(), nullable=False),
        sa.Column("auto_approval_delay", sa.BigInteger(), nullable=False),
        sa.Column("requirements", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_exchange_hit_types")),
    )
    op.create_table(
        "exchange_keys",
        sa.Column("access_key_id", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.Column("label", sa.Text(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("revoked_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("access_key_id", name=op.f("pk_exchange_keys")),
    )
    op.create_table(
        "exchange_messages",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("sent_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_messages")),
    )
    op.create_index(op.f("ix_exchange_messages_worker_id"), "exchange_messages", ["worker_id"], unique=False)
    op.create_table(
        "exchange_qualification_types",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("title", sa.Text(), nullable=False),
        sa.Column("description", sa.Text(), nullable=False),
        sa.Column("keywords", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("test", sa.Text(), nullable=True),
        sa.Column("answer_key", sa.Text(), nullable=True),
        sa.Column("test_duration", sa.BigInteger(), nullable=True),
        sa.Column("retry_delay", sa.BigInteger(), nullable=True),
        sa.Column("auto_granted_value", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_qualification_types")),
        sa.UniqueConstraint("name", name=op.f("uq_exchange_qualification_types_name")),
    )
    op.create_table(
        "exchange_tokens",
        sa.Column("operation", sa.Text(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("result", sa.Text(), nullable=False),
        sa.Column("used_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("operation", "token", name=op.f("pk_exchange_tokens")),
    )
    op.create_index(op.f("ix_exchange_tokens_used_at"), "exchange_tokens", ["used_at"], unique=False)
    op.create_table(
        "exchange_workers",
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("joined_at", sa.BigInteger(), nullable=False),
        sa.Column("overrides", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_workers")),
    )
    op.create_table(
        "exchange_grants",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("type", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("worker_id", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("granted_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["type"], ["exchange_qualification_types.name"], name=op.f("fk_exchange_grants_type")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_grants")),
    )
    op.create_index(op.f("ix_exchange_grants_type_id"), "exchange_grants", ["type", "id"], unique=False)
    op.create_index(
        op.f("ix_exchange_grants_worker_id_type"), "exchange_grants", ["worker_id", "type"], unique=True
    )
    op.create_table(
        "exchange_hits",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("annotation", sa.Text(), nullable=True),
        sa.Column("outside", sa.Boolean(), nullable=False),
        sa.Column("fee", sa.BigInteger(), nullable=False),
        sa.Column("slots", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.Column("expired", sa.Boolean(), nullable=False),
        sa.Column("reviewing", sa.Boolean(), nullable=False),
        sa.Column("disposed", sa.Boolean(), nullable=False),
        sa.Column("pending", sa.BigInteger(), nullable=False),
        sa.Column("submitted", sa.BigInteger(), nullable=False),
        sa.Column("approved", sa.BigInteger(), nullable=False),
        sa.Column("rejected", sa.BigInteger(), nullable=False),
        sa.Column("available", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["type"], ["exchange_hit_types.name"], name=op.f("fk_exchange_hits_type")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_hits")),
        sa.UniqueConstraint("name", name=op.f("uq_exchange_hits_name")),
    )
    op.create_index(
        "ix_exchange_hits_available",
        "exchange_hits",
        ["type", "id"],
        unique=False,
        sqlite_where=sa.text("available > 0"),
        postgresql_where=sa.text("available > 0"),
    )
    op.create_index(
        "ix_exchange_hits_expiring",
        "exchange_hits",
        ["expires_at"],
        unique=False,
        sqlite_where=sa.text("NOT expired"),
        postgresql_where=sa.text("NOT expired"),
    )
    op.create_index(op.f("ix_exchange_hits_revision"), "exchange_hits", ["revision"], unique=False)
    op.create_table(
        "exchange_qualification_requests",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("type", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("worker_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("submitted_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["type"],
            ["exchange_qualification_types.name"],
            name=op.f("fk_exchange_qualification_requests_type"),
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["exchange_workers.id"], name=op.f("fk_exchange_qualification_requests_worker_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_qualification_requests")),
        sa.UniqueConstraint("name", name=op.f("uq_exchange_qualification_requests_name")),
    )
    op.create_index(
        op.f("ix_exchange_qualification_requests_worker_id"),
        "exchange_qualification_requests",
        ["worker_id"],
        unique=False,
    )
    op.create_table(
        "exchange_assignments",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("hit_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("worker_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reward", sa.BigInteger(), nullable=False),
        sa.Column("accepted_at", sa.BigInteger(), nullable=False),
        sa.Column("deadline", sa.BigInteger(), nullable=False),
        sa.Column("submitted_at", sa.BigInteger(), nullable=True),
        sa.Column("auto_approve_at", sa.BigInteger(), nullable=True),
        sa.Column("approved_at", sa.BigInteger(), nullable=True),
        sa.Column("rejected_at", sa.BigInteger(), nullable=True),
        sa.Column("feedback", sa.Text(), nullable=True),
        sa.Column("answer", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["hit_id"], ["exchange_hits.id"], name=op.f("fk_exchange_assignments_hit_id")
        ),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["exchange_workers.id"], name=op.f("fk_exchange_assignments_worker_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_assignments")),
        sa.UniqueConstraint("name", name=op.f("uq_exchange_assignments_name")),
    )
    op.create_index(
        "ix_exchange_assignments_deadline",
        "exchange_assignments",
        ["deadline"],
        unique=False,
        sqlite_where=sa.text("status = 'Accepted'"),
        postgresql_where=sa.text("status = 'Accepted'"),
    )
    op.create_index(
        "ix_exchange_assignments_due",
        "exchange_assignments",
        ["auto_approve_at"],
        unique=False,
        sqlite_where=sa.text("status = 'Submitted'"),
        postgresql_where=sa.text("status = 'Submitted'"),
    )
    op.create_index(
        op.f("ix_exchange_assignments_hit_id_status"),
        "exchange_assignments",
        ["hit_id", "status"],
        unique=False,
    )
    op.create_index(
        op.f("ix_exchange_assignments_worker_id_hit_id"),
        "exchange_assignments",
        ["worker_id", "hit_id"],
        unique=False,
    )
    op.create_index(
        op.f("ix_exchange_assignments_worker_id_status"),
        "exchange_assignments",
        ["worker_id", "status"],
        unique=False,
    )
    op.create_table(
        "exchange_questions",
        sa.Column("hit_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("xml", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["hit_id"], ["exchange_hits.id"], name=op.f("fk_exchange_questions_hit_id")),
        sa.PrimaryKeyConstraint("hit_id", name=op.f("pk_exchange_questions")),
    )
    op.create_table(
        "exchange_topics",
        sa.Column("hit_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["hit_id"], ["exchange_hits.id"], name=op.f("fk_exchange_topics_hit_id")),
        sa.PrimaryKeyConstraint("hit_id", "topic", name=op.f("pk_exchange_topics")),
    )
    op.create_index(op.f("ix_exchange_topics_topic"), "exchange_topics", ["topic"], unique=False)
    op.create_table(
        "exchange_bonuses",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("assignment_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.Column("fee", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("outside", sa.Boolean(), nullable=False),
        sa.Column("granted_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["assignment_id"], ["exchange_assignments.id"], name=op.f("fk_exchange_bonuses_assignment_id")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_exchange_bonuses")),
    )
    op.create_index(
        op.f("ix_exchange_bonuses_assignment_id"), "exchange_bonuses", ["assignment_id"], unique=False
    )
    op.execute("INSERT INTO exchange_account (id, pledged) VALUES (1, 0)")
