"""Typer commands: parse, call one function, print. Heavy imports happen inside each command."""
