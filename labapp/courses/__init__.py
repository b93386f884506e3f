"""Courses, and who teaches whom."""
