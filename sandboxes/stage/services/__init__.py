"""The gateway's services and the decoy internet. They parse hostile traffic, so they run unprivileged."""
