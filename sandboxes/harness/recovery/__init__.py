"""What the harness saves as a task goes on, and how it goes on after a crash."""
