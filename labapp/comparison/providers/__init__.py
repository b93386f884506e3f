"""The providers side by side, and the choice among them."""
