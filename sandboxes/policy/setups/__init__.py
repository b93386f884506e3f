"""A person's own `docker run` line or Compose service, read as a posture. It is parsed, and never run."""
