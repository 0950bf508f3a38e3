"""Studies, whose participants Prolific recruits and pays."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("campaign", sa.Column("fee_percent", sa.Text(), nullable=True))
    op.create_table(
        "exchange_studies",
        sa.Column("type", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("terms", sa.Text(), nullable=False),
        sa.Column("code", sa.Text(), nullable=False),
        sa.Column("last_code", sa.Text(), nullable=False),
        sa.Column("steered", sa.Boolean(), nullable=False),
        sa.Column("remote_id", sa.Text(), nullable=True),
        sa.Column("remote_group", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=True),
        sa.Column("places", sa.BigInteger(), nullable=False),
        sa.Column("excluded", sa.Text(), nullable=False),
        sa.Column("charges", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["type"], ["exchange_hit_types.name"], name=op.f("fk_exchange_studies_type")),
        sa.PrimaryKeyConstraint("type", name=op.f("pk_exchange_studies")),
        sa.UniqueConstraint("remote_id", name=op.f("uq_exchange_studies_remote_id")),
    )
    op.create_table(
        "exchange_study_hits",
        sa.Column("hit_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("bought", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["hit_id"], ["exchange_hits.id"], name=op.f("fk_exchange_study_hits_hit_id")),
        sa.PrimaryKeyConstraint("hit_id", name=op.f("pk_exchange_study_hits")),
        sa.UniqueConstraint("token", name=op.f("uq_exchange_study_hits_token")),
    )
    op.create_table(
        "exchange_sittings",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("study", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("participant", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.Column("shown", sa.Boolean(), nullable=False),
        sa.Column("turned_away", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study"], ["exchange_studies.type"], name=op.f("fk_exchange_sittings_study")
        ),
        sa.PrimaryKeyConstraint("name", name=op.f("pk_exchange_sittings")),
    )
    op.create_index(op.f("ix_exchange_sittings_study"), "exchange_sittings", ["study"])
    op.create_index(op.f("ix_exchange_sittings_participant"), "exchange_sittings", ["participant"])
    op.create_table(
        "exchange_bonus_attempts",
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("sitting", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("amount", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("others", sa.BigInteger(), nullable=False),
        sa.Column("made_at", sa.BigInteger(), nullable=False),
        sa.Column("paid", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["sitting"], ["exchange_sittings.name"], name=op.f("fk_exchange_bonus_attempts_sitting")
        ),
        sa.PrimaryKeyConstraint("token", name=op.f("pk_exchange_bonus_attempts")),
    )
    op.create_index(op.f("ix_exchange_bonus_attempts_sitting"), "exchange_bonus_attempts", ["sitting"])
