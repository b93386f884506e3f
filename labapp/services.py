"""The mail server and the university's sign-in, as the environment sets them."""
