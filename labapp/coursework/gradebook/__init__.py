"""Scores as staff read them, and the marks, overrides and comments that they give."""
