"""What finished runs say about each provider's isolation and overhead."""
