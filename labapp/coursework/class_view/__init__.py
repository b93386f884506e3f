"""Where each student is in an assignment, just now."""
