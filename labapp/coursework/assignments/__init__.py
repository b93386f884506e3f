"""A course's home, and what an instructor does with assignments."""
