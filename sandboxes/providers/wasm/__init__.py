"""CPython as a WASI component, and the host process that runs it."""
