"""Keeps text as text in every file that a spreadsheet may open."""

import unicodedata


def as_text(cell: str) -> str:
    """Quotes what a spreadsheet would run as a formula. Some take the full-width signs too."""
    text = unicodedata.normalize("NFKC", cell)
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.lstrip(" ").startswith(("\t", "\r", "\n"))
    return f"'{cell}" if is_formula else cell
