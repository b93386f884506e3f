"""The source of each step. These files are read as text and run in a sandbox; nothing imports them."""
