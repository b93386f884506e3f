"""Asking for a launch: the form, the request under it, and what is refused."""
