"""The campaign's database: tables, money, the outbox and queries."""
