"""Rigs and stages that are made ahead of the runs that will want them."""
