"""The only server process that touches sandboxes."""
