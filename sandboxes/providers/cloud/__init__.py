"""Sandboxes that a vendor runs. Only the two client modules import an SDK, and only once their provider is used."""
