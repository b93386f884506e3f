"""What guards every form: against being sent twice, and against undoing a newer save."""
