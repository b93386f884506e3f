"""Class lists from other systems: read, compared with the seats, and applied. The reading needs no Django."""
