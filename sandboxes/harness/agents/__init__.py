"""What chooses a run's next step: a script, a model, or a person at a terminal."""
