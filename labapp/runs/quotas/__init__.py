"""Quotas on open sandboxes and on CPU minutes a day, for each student and each course."""
