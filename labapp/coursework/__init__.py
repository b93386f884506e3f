"""Labs, assignments, grading, the gradebook and the class view."""
