"""A step that is a shell: watched by the monitor, and frozen while it is idle."""
