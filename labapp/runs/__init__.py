"""Launches and their runs: the line, live events, and what the results add up to."""
