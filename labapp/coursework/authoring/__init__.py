"""A course's Labs tab: the list, the editor and the preview."""
