"""Jinja templates and browser files."""
