"""The scenarios that a course's instructors have written."""
