"""Figures and charts for the report, from plain pandas tables."""
