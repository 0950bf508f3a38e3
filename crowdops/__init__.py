"""Run a crowd labelling campaign end to end."""
