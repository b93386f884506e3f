"""Grades as files, plain or in the shape that a learning management system imports."""
