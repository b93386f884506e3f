"""The People page: who has which seat, and the links that let them in."""
