"""Runs inside a virtual machine, while its start is timed. It imports little, and only the standard library."""
