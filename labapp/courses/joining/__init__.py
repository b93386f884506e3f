"""The ways into a course: its join code, a seat's one-time link, and the university's sign-in."""
