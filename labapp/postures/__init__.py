"""Postures that users design and save."""
