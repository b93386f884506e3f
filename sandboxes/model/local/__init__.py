"""`LAB_MODEL=local`: a small model that the lab fetches, and serves with Ollama."""
