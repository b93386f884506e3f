"""Registering a platform, by its own request or by hand."""
