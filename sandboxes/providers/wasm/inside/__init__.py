"""What runs inside the component, on its own Python. It is built, never imported by the lab."""
