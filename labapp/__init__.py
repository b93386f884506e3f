"""The web site, its runner and its commands."""
