"""What chooses a run's next step: a script, or a person at a terminal."""
