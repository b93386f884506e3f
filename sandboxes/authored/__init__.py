"""Files that people write: their YAML, the words for their faults, and the scenario format."""
