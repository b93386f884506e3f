"""LTI 1.3: launches from a learning system, its roster, and the grades that go back to it."""
