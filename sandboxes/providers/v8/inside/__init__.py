"""What runs in Deno, on its own Python. It is built, never imported by the lab."""
