"""An engine inside a container of the lab's own engine."""
