"""Runs inside the write transaction of `crowdops.ledger.schema.migrate`, so an upgrade is all or nothing."""

from alembic import context

context.configure(connection=context.config.attributes["connection"], transactional_ddl=True)
context.run_migrations()
