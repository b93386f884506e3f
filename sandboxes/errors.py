class LabError(Exception):
    """The lab's own fault, or the machine's. The message is for a person."""
