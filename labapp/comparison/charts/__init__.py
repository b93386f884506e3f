"""Rows in, Plotly figures out. Nothing here knows the database."""
