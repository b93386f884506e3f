"""One router for each kind of thing, with its schemas."""
