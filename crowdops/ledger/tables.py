"""The ledger's tables. Amounts are cents in the campaign's one currency; times are epoch seconds."""

from sqlalchemy import Column, Float, Index, Table

from crowdops.ledger.columns import document, flag, link, metadata, number, partial_index, serial, text

campaign = Table(
    "campaign",
    metadata,
    text("id", primary_key=True),
    text("marketplace", nullable=True),  # set by the first post
    text("currency", nullable=True),  # set by the first post or import
    text("fee_percent", nullable=True),  # fees and tax in the marketplace's last quote, if it gives one
    number("exchange_revision"),  # how far the embedded exchange has been collected
    number("exchange_pledged", server_default="0"),  # what other programs had pledged there by then
    text("passcode_key", nullable=True),  # the secret from which `prepare` derives passcodes
    number("ticked_at", nullable=True),
    number("fused_decision", nullable=True),  # the last decision whose answers have been fused into labels
    text("reported", nullable=True),  # a mark of the ledger's state when `tick` last wrote the report
)

alarms = Table("alarms", metadata, text("name", primary_key=True), text("about"), number("raised_at"))

# Each wording or price of a task is a row of its own, frozen as posted.
tasks = Table(
    "tasks",
    metadata,
    serial(),
    text("name"),
    text("digest", unique=True),
    document("settings"),
    text("page", nullable=True),  # the text of an html task's template
)

batches = Table(
    "batches",
    metadata,
    serial(),
    text("name", unique=True),
    text("task"),
    text("origin"),  # posted | imported | outside (made through the Requester API by another program)
    number("created_at"),
)

items = Table(
    "items",
    metadata,
    serial(),
    link("batch_id", "batches.id"),
    link("task_id", "tasks.id"),
    text("name"),
    document("data"),
    document("gold", nullable=True),  # the known answer
    text("state"),  # waiting | open | answered | stopped | given_up | withdrawn (never went out)
    number("wanted"),  # usable answers from different workers
    text("note", nullable=True),
    Index(None, "state", "batch_id"),
)

# What the marketplace last said of each HIT. What has only been asked of it is in the outbox.
hits = Table(
    "hits",
    metadata,
    serial(),
    link("batch_id", "batches.id", index=True),
    link("task_id", "tasks.id"),
    text("market_id", nullable=True, unique=True),  # none until the marketplace confirms it
    text("token", nullable=True),
    number("reward"),
    number("fee"),
    number("slots"),
    number("open_slots"),  # may still be submitted: 0 once the HIT is full, or expired with nobody at work
    number("created_at"),
    number("expires_at", nullable=True),
    partial_index("ix_hits_open", "batch_id", where="open_slots > 0"),
    partial_index("ix_hits_token", "token", where="token IS NOT NULL"),
)

hit_items = Table(
    "hit_items",
    metadata,
    link("hit_id", "hits.id", primary_key=True),
    number("position", primary_key=True),
    link("item_id", "items.id", index=True),
    sqlite_with_rowid=False,
)

workers = Table(
    "workers",
    metadata,
    text("id", primary_key=True),
    text("name", nullable=True),
    text("pin", nullable=True),  # in | out, of the allowlist
    flag("allowlisted"),
    text("block", nullable=True),  # soft | hard
    text("block_reason", nullable=True),
    Column("reliability", Float),  # 0 to 1, from agreement with fused labels
)

assignments = Table(
    "assignments",
    metadata,
    serial(),
    text("market_id", unique=True),
    link("hit_id", "hits.id", index=True),
    link("batch_id", "batches.id"),
    link("worker_id", "workers.id"),
    text("status"),  # submitted | approved | rejected | returned, as the marketplace has it
    flag("presumed"),  # approved by the clock, in an imported file that does not say so
    flag("usable", nullable=True),  # unknown until judged; paid work can be unusable
    number("reward"),
    number("fee"),
    number("accepted_at", nullable=True),
    number("submitted_at"),
    number("auto_approve_at"),
    number("decided_at", nullable=True),
    number("work_seconds", nullable=True),
    text("hold", nullable=True),  # why a person should look
    text(
        "held_by", nullable=True
    ),  # rule | person | dispute | marketplace; only a rule's hold is judged afresh
    Index(None, "batch_id", "status", "usable", "presumed"),
    Index(None, "worker_id", "status"),
    partial_index("ix_assignments_unjudged", "batch_id", where="usable IS NULL"),
    partial_index("ix_assignments_submitted", "batch_id", where="status = 'submitted'"),
    partial_index("ix_assignments_held", "batch_id", where="hold IS NOT NULL"),
)

CANNOT_BE_DONE = """substr(submitted, 1, 11) = '{"cannot":"'"""

annotations = Table(
    "annotations",
    metadata,
    link("assignment_id", "assignments.id", primary_key=True),
    link("item_id", "items.id", primary_key=True, index=True),
    document("submitted"),  # the form's fields, flat
    document("saved", nullable=True),  # the row from the task's outside store, which is then the answer
    flag("present"),
    Column("gold_score", Float),  # 0 to 1
    partial_index("ix_annotations_missing", "assignment_id", where="NOT present"),
    partial_index("ix_annotations_cannot", "item_id", where=CANNOT_BE_DONE),
    partial_index("ix_annotations_gold", "assignment_id", where="gold_score IS NOT NULL"),
)

labels = Table(
    "labels",
    metadata,
    link("item_id", "items.id", primary_key=True),
    text("kind"),  # pose | mask
    text("status"),  # agreed | needs_more | unresolved
    text("source"),  # crowd | automatic | lead
    document("label", nullable=True),
    Column("confidence", Float),
    document("provenance"),  # the rule, and the assignments used and set aside
    number("answers", server_default="0"),  # usable answers that the item had then
    number("made_at"),
    partial_index("ix_labels_wanting", "item_id", where="status = 'needs_more'"),
)

# Items that a lead has sent out again. They leave the leads' queue until newer answers arrive.
resent_items = Table(
    "resent_items", metadata, link("item_id", "items.id", primary_key=True), text("lead"), number("resent_at")
)

decisions = Table(
    "decisions",
    metadata,
    serial(),
    link("assignment_id", "assignments.id", index=True),
    text("verdict"),  # approved | rejected | returned | held | usable | unusable | upheld
    text("reason"),
    text("made_by"),  # rule | person | dispute | marketplace | import
    number("made_at"),
)

# Appended, never edited: a correction is a further entry, with negative amounts.
entries = Table(
    "entries",
    metadata,
    serial(),
    text("kind"),  # reward | bonus; fee | tax bring what those booked to what the marketplace reports
    link("assignment_id", "assignments.id"),
    link("batch_id", "batches.id"),
    link("worker_id", "workers.id"),
    number("amount"),
    number("fee"),
    text("reason", nullable=True),
    number("booked_at"),
    Index(None, "batch_id", "kind", "amount", "fee"),
    partial_index("ix_entries_bonus", "assignment_id", where="kind = 'bonus'"),
)

payouts = Table(
    "payouts",
    metadata,
    text("reference", primary_key=True),
    link("worker_id", "workers.id", index=True),
    number("amount"),
    number("paid_at"),
)

outbox = Table(
    "outbox",
    metadata,
    serial(),
    text("token"),
    text("action"),
    document("payload"),
    text("state"),  # queued | sent (fate unknown) | held (for a person) | done | refused | cancelled
    link("batch_id", "batches.id", nullable=True),
    link("hit_id", "hits.id", nullable=True, index=True),
    link("assignment_id", "assignments.id", nullable=True, index=True),
    number("reserved"),  # budget set aside until the call is settled
    number("queued_at"),
    number("sent_at", nullable=True),
    text("message", nullable=True),
    Index(None, "state"),
)

qualifications = Table(
    "qualifications",
    metadata,
    text("marketplace", primary_key=True),
    text("name", primary_key=True),
    text("market_id"),
    text("definition"),  # a digest of the wording and test last sent
    text("members", nullable=True),  # a digest of the members last synced
)

# With an annotation's fields, these give back every column of an imported row.
imported_headers = Table("imported_headers", metadata, serial(), document("names"))
imported_rows = Table(
    "imported_rows",
    metadata,
    link("assignment_id", "assignments.id", primary_key=True),
    link("header_id", "imported_headers.id"),
    document("cells"),
)
