"""Finds a stage's canaries in what leaves a sandbox, through ordinary disguises and within a bound on work."""
