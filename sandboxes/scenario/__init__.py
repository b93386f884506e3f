"""A scenario is data: what is planted, what the agent does, and the pure rules that judge it."""
