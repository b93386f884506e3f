"""The real machine: its cgroups, namespaces and uids, the image, the engine, and clearing up after them."""
