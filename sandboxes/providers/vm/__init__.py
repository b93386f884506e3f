"""Providers that give the task a kernel of its own."""
