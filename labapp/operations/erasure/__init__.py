"""Deleting one student's data, or a course."""
