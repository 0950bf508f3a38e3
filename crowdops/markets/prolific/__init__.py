"""Prolific as a marketplace. It recruits and pays; the campaign's own exchange hands out the items."""
