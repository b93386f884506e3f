"""The loop that plays a scenario in a rig, its agents, and recovery after a crash."""
