"""Assignments with a clock: sitting one, and what is shut meanwhile."""
