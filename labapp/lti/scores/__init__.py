"""Grades on their way back to a platform."""
