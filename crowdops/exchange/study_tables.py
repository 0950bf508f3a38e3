"""Tables for work that the exchange hands out while a recruiter, Prolific, finds and pays the people."""

from sqlalchemy import Table

from crowdops.ledger.columns import document, flag, link, metadata, number, text

# A study's HITs are those of one HIT type. From `remote_id` down, this is what the recruiter last said.
studies = Table(
    "exchange_studies",
    metadata,
    link("type", "exchange_hit_types.name", primary_key=True),
    document("terms"),
    text("code"),
    text("last_code"),  # for someone who has now had every item on offer
    flag("steered"),  # if the study is not active, that is our doing and not a person's
    text("remote_id", nullable=True, unique=True),
    text("remote_group", nullable=True),  # keeps out those for whom nothing is left
    text("status", nullable=True),
    number("places"),
    document("excluded"),
    document("charges"),
)

study_hits = Table(
    "exchange_study_hits",
    metadata,
    link("hit_id", "exchange_hits.id", primary_key=True),
    text("token", unique=True),
    number("bought"),  # paid sittings that the budget has covered
)

# One for each of the recruiter's submissions. Its assignment, once it has one, has the same name.
sittings = Table(
    "exchange_sittings",
    metadata,
    text("name", primary_key=True),
    link("study", "exchange_studies.type", index=True),
    text("participant", index=True),
    text("state"),  # active | timed_out | completed | approved | rejected | returned
    number("started_at"),
    number("finished_at", nullable=True),  # set once it has ended both here and there; only then collected
    flag("shown"),  # the participant was given items
    flag("turned_away"),
)

# Committed just before a bonus's pay call, which must never be repeated.
bonus_attempts = Table(
    "exchange_bonus_attempts",
    metadata,
    text("token", primary_key=True),
    link("sitting", "exchange_sittings.name", index=True),
    number("amount"),
    text("reason"),
    number("others"),  # equal bonuses on this sitting that were not ours
    number("made_at"),
    flag("paid"),
)
