"""Real sandboxes on a make-believe stage. A library with no Django in it."""
