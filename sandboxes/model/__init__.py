"""The language model that an administrator has set up: how it is called, and what one run may ask of it."""
