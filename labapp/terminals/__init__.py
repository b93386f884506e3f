"""Kept sandboxes on the site: opening one, its page, and the socket that carries its terminal."""
