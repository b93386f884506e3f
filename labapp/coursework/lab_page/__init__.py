"""The page on which a student does a lab."""
