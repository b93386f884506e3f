"""Signals and rules. Given a cgroup or a trace, it knows no provider."""
