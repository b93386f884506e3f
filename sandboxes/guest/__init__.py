"""The program that runs in every sandbox, and its framing. Standard library only, and little of that: it is timed."""
