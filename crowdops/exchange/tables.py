"""The exchange's tables. `id` orders rows and pages lists; `name` is the id that the API shows."""

from sqlalchemy import Index, Table

from crowdops.ledger.columns import document, flag, link, metadata, number, partial_index, serial, text

# One row. `pledged` only grows, so a cached balance can tell when another process has spent.
account = Table("exchange_account", metadata, serial(), number("pledged"))

api_keys = Table(
    "exchange_keys",
    metadata,
    text("access_key_id", primary_key=True),
    text("secret"),  # SigV4 needs the secret itself, so it cannot be kept as a hash
    text("label"),
    number("created_at"),
    number("revoked_at", nullable=True),
)

tokens = Table(
    "exchange_tokens",
    metadata,
    text("operation", primary_key=True),
    text("token", primary_key=True),
    text("result"),
    number("used_at", index=True),
)

workers = Table(
    "exchange_workers",
    metadata,
    text("id", primary_key=True),
    text("name"),
    number("joined_at"),
    document("overrides"),  # system qualifications set by the operator
)

hit_types = Table(
    "exchange_hit_types",
    metadata,
    text("name", primary_key=True),
    text("title"),
    text("description"),
    text("keywords"),
    number("reward"),
    number("duration"),
    number("auto_approval_delay"),
    document("requirements"),
)

hits = Table(
    "exchange_hits",
    metadata,
    serial(),
    text("name", unique=True),
    link("type", "exchange_hit_types.name"),
    text("annotation", nullable=True),
    flag("outside"),  # not posted by the campaign whose database this is
    number("fee"),
    number("slots"),
    number("created_at"),
    number("expires_at"),
    flag("expired"),
    flag("reviewing"),
    flag("disposed"),
    number("pending", default=0),
    number("submitted", default=0),
    number("approved", default=0),
    number("rejected", default=0),
    number("available"),  # 0 while expired
    number("revision", index=True),  # rises with every change, so collecting reads only what is new
    partial_index("ix_exchange_hits_available", "type", "id", where="available > 0"),
    partial_index("ix_exchange_hits_expiring", "expires_at", where="NOT expired"),
)

# Apart from the HIT, so that scans and counter updates do not touch 64 KB pages.
questions = Table(
    "exchange_questions", metadata, link("hit_id", "exchange_hits.id", primary_key=True), text("xml")
)

# HITs that share a topic hold the same item, and no worker may do two of them.
topics = Table(
    "exchange_topics",
    metadata,
    link("hit_id", "exchange_hits.id", primary_key=True),
    text("topic", primary_key=True, index=True),
)

assignments = Table(
    "exchange_assignments",
    metadata,
    serial(),
    text("name", unique=True),
    link("hit_id", "exchange_hits.id"),
    link("worker_id", "exchange_workers.id"),
    text("status"),  # Accepted | Returned | Abandoned | Submitted | Approved | Rejected
    number("reward"),
    number("accepted_at"),
    number("deadline"),
    number("submitted_at", nullable=True),
    number("auto_approve_at", nullable=True),
    number("approved_at", nullable=True),
    number("rejected_at", nullable=True),
    text("feedback", nullable=True),
    document("answer", nullable=True),
    Index(None, "hit_id", "status"),
    Index(None, "worker_id", "status"),
    Index(None, "worker_id", "hit_id"),
    partial_index("ix_exchange_assignments_deadline", "deadline", where="status = 'Accepted'"),
    partial_index("ix_exchange_assignments_due", "auto_approve_at", where="status = 'Submitted'"),
)

bonuses = Table(
    "exchange_bonuses",
    metadata,
    serial(),
    link("assignment_id", "exchange_assignments.id", index=True),
    number("amount"),
    number("fee"),
    text("reason"),
    flag("outside"),
    number("granted_at"),
)

qualification_types = Table(
    "exchange_qualification_types",
    metadata,
    serial(),
    text("name", unique=True),
    text("title"),
    text("description"),
    text("keywords"),
    text("status"),  # Active | Inactive | Deleted
    text("test", nullable=True),
    text("answer_key", nullable=True),
    number("test_duration", nullable=True),
    number("retry_delay", nullable=True),
    number("auto_granted_value", nullable=True),
    number("created_at"),
)

# A grant or block may name someone who has not joined yet, so that old lists carry over.
grants = Table(
    "exchange_grants",
    metadata,
    serial(),
    link("type", "exchange_qualification_types.name"),
    text("worker_id"),
    number("value"),
    text("status"),  # Granted | Revoked
    number("granted_at"),
    Index(None, "worker_id", "type", unique=True),
    Index(None, "type", "id"),
)

qualification_requests = Table(
    "exchange_qualification_requests",
    metadata,
    serial(),
    text("name", unique=True),
    link("type", "exchange_qualification_types.name"),
    link("worker_id", "exchange_workers.id", index=True),
    text("status"),  # Started | Pending | Accepted | Rejected
    document("answer", nullable=True),
    number("started_at"),
    number("submitted_at", nullable=True),
)

blocks = Table("exchange_blocks", metadata, serial(), text("worker_id", unique=True), text("reason"))

messages = Table(
    "exchange_messages",
    metadata,
    serial(),
    text("worker_id", index=True),
    text("subject"),
    text("body"),
    number("sent_at"),
)

# Those invited to the site. Someone who is signed in without a row here is a guest.
members = Table(
    "exchange_members",
    metadata,
    link("worker_id", "exchange_workers.id", primary_key=True),
    flag("lead"),
    number("messages_read"),  # the id of the last one
)

# Only digests are kept, so a copy of the database signs nobody in.
sign_ins = Table(
    "exchange_sign_ins",
    metadata,
    text("digest", primary_key=True),
    link("worker_id", "exchange_workers.id", index=True),
    text("kind"),  # link | session
    number("expires_at", nullable=True),
)
