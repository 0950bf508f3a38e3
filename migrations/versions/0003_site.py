"""The workers' site."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "exchange_members",
        sa.Column("worker_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("lead", sa.Boolean(), nullable=False),
        sa.Column("messages_read", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["exchange_workers.id"], name=op.f("fk_exchange_members_worker_id")
        ),
        sa.PrimaryKeyConstraint("worker_id", name=op.f("pk_exchange_members")),
    )
    op.create_table(
        "exchange_sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("worker_id", sa.Text(), autoincrement=False, nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=True),
        sa.ForeignKeyConstraint(
            ["worker_id"], ["exchange_workers.id"], name=op.f("fk_exchange_sign_ins_worker_id")
        ),
        sa.PrimaryKeyConstraint("digest", name=op.f("pk_exchange_sign_ins")),
    )
    op.create_index(op.f("ix_exchange_sign_ins_worker_id"), "exchange_sign_ins", ["worker_id"])
    op.create_table(
        "resent_items",
        sa.Column("item_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("lead", sa.Text(), nullable=False),
        sa.Column("resent_at", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["item_id"], ["items.id"], name=op.f("fk_resent_items_item_id")),
        sa.PrimaryKeyConstraint("item_id", name=op.f("pk_resent_items")),
    )
    cannot = sa.text("""substr(submitted, 1, 11) = '{"cannot":"'""")
    op.create_index(
        "ix_annotations_cannot", "annotations", ["item_id"], sqlite_where=cannot, postgresql_where=cannot
    )
