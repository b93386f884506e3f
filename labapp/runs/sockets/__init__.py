"""What both websockets stand on: the connection, the limits, and the shared look at the database."""
