"""Which run starts next, on which runner, and what happens to one that cannot."""
