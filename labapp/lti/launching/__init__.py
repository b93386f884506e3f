"""From a click in a platform to a seat and an assignment here."""
