"""Deleting one student's data."""
