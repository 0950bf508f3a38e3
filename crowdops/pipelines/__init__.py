"""File-to-file jobs that need no campaign."""
