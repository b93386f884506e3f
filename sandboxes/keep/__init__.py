"""A kept sandbox: a run whose one step is a shell, watched by the monitor and frozen while it is idle."""
